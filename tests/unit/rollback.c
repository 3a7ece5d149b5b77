/* Where a rollback goes, and what it holds. The row's number is a property's seed. */
#include "ledger/ingredients.h"
#include "tags.h"

enum { SEEDS = 150, DAYS = 14, TODAY = 20 };

/* Each is made on day 20, in a workspace with the checks aa. */
static const struct {
    const char *what, *tags, *moves;
} rollbacks[] = {
    {"there is nothing before the first", "+A1", NULL},
    {"the hold comes last", "+A1 +B2", "promo-A20=A1 latest=A1 hold-B2"},
    {"within a key, that moves too", "+A1 +A2", "promo-A20=A1 latest=A1 A=A1 hold-A2"},
    {"a newer build that waits is held too", "+A1 +B2 build-B3",
     "promo-A20=A1 latest=A1 hold-B3 hold-B2"},
    {"it follows promotions, not builds", "+A1 +B2 promo-A3-aa=A1 latest=A1",
     "promo-B20=B2 latest=B2 hold-A1"},
    {"a newer build that it goes back to is not held", "+A1 +A2 promo-A3-aa=A1 latest=A1 A=A1",
     "promo-A20=A2 latest=A2 A=A2 hold-A1"},
    {"a branch's build is passed over", "+A1 build-B2 pass-B2-aa +C3",
     "promo-A20=A1 latest=A1 hold-C3"},
    {"so is a failed one", "+A1 +B2 +C3 fail-B2-aa", "promo-A20=A1 latest=A1 hold-C3"},
    {"unless its checks never promoted anything", "+A1 +B2 +C3 fail-B2-bad",
     "promo-B20=B2 latest=B2 hold-C3"},
    {"a second goes further back", "+A1 +B2 +C3 promo-B4=B2 latest=B2 hold-C3",
     "promo-A20=A1 latest=A1 hold-B2"},
    {"one that was killed after its promo is finished", "+A1 +B2 +C3 promo-B4=B2",
     "latest=B2 hold-C3"},
    {"so is one that had moved latest", "+A1 +B2 +C3 promo-B4=B2 latest=B2", "latest=B2 hold-C3"},
    {"a stranger's image is left without a hold", "+A1 latest=theirs", "promo-A20=A1 latest=A1"},
};

START_TEST(a_rollback_writes_the_tags_that_it_should)
{
    g_autoptr(ImgMap) tags = tags_from(rollbacks[_i].tags);
    ImgRun run = run_on(TODAY, 'A', "aa");
    g_autofree char *moves = tags_roll_back(tags, &run, G_MAXSIZE);
    assert_words(moves, rollbacks[_i].moves);
}
END_TEST

/* Each goes to A1. */
static const struct {
    const char *what, *tags, *moves;
} named[] = {
    {"all that came between is held", "+A1 +B2 +C3", "promo-A20=A1 latest=A1 hold-C3 hold-B2"},
    {"its key moves back too", "+A1 +A2 +C3", "promo-A20=A1 latest=A1 A=A1 hold-C3 hold-A2"},
    {"what came before its last promotion stays", "+A1 +B2 promo-A3-aa=A1 +C4",
     "promo-A20=A1 latest=A1 hold-C4"},
    {"a killed one is finished", "+A1 +B2 +C3 promo-A4=A1 latest=A1 hold-C3", "latest=A1 hold-B2"},
    {"it is there already", "+A1", NULL},
    {"it was never promoted", "build-A1 pass-A1-aa +B2", NULL},
    {"it has failed", "+A1 +B2 fail-A1-aa", NULL},
    {"it is held", "+A1 +B2 hold-A1", NULL},
};

START_TEST(a_rollback_to_a_named_build_holds_all_that_followed_it)
{
    g_autoptr(ImgMap) tags = tags_from(named[_i].tags), expected = img_map_copy(tags);
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    ImgRun run = run_on(TODAY, 'A', "aa");
    ImgRollback rollback = img_ledger_choose_rollback_to(ledger, &run, ledger->tags,
                                                         img_ledger_build_at(ledger, "A1"));
    ck_assert_int_eq(rollback.to != NULL, named[_i].moves != NULL);
    if (!rollback.to)
        return;
    g_autoptr(GPtrArray) moves = img_ledger_roll_back(ledger, &run, &rollback);
    tags_move(tags, moves, G_MAXSIZE);
    tags_add(expected, "%s", named[_i].moves);
    ck_assert(img_map_equal(tags, expected));
}
END_TEST

/* An image is written as its inputs, and after a | its packages, if it has an inventory. */
static const struct {
    const char *held, *target, *latest, *build, *suspects;
} repeats[] = {
    {"|a=2,b=1", "|a=1,b=1", NULL, "|a=2,b=2", "a 2"},
    {"|a=2,b=2", "|a=1,b=1", NULL, "|a=3,b=2", "b 2"},
    {"|a=2", "|a=1", NULL, "|a=3", ""},
    {"|a=2", "|a=1", "|a=2", "|a=2,b=1", ""},
    {"|a=2", "|a=1", "|a=3", "|a=2", "a 2"},
    {"|a=1", "|a=1,b=1", NULL, "|a=2", "no b"},
    {"base image=2,run=1|", "base image=1,run=1|", NULL, "base image=2,run=2|", "base image"},
    {"run=2|", "run=1|", NULL, "run=3|", ""},
    {"locked packages of x=2", "locked packages of x=1", NULL, "locked packages of x=3",
     "locked packages of x"},
    {"locked packages of x=2", "locked packages of x=1", NULL, "locked packages of x=1,run=1", ""},
};

static ImgMap *read_pairs(const char *text, const char *prefix)
{
    ImgMap *map = img_map_new();
    g_autoptr(ImgList) pairs = img_list_split(text, ",");
    img_list_each (pairs, pair) {
        g_auto(GStrv) sides = g_strsplit(pair, "=", 2);
        g_autofree char *name = g_strconcat(prefix, sides[0], NULL);
        img_map_set(map, name, sides[1]);
    }
    return map;
}

static ImgIngredients *read_ingredients(const char *text)
{
    if (!text)
        return NULL;
    g_auto(GStrv) parts = g_strsplit(text, "|", 2);
    ImgIngredients *read = g_new(ImgIngredients, 1);
    *read =
        (ImgIngredients){read_pairs(parts[0], ""), parts[1] ? read_pairs(parts[1], "deb ") : NULL};
    return read;
}

START_TEST(a_build_repeats_what_made_the_held_one_differ)
{
    g_autoptr(ImgIngredients) held = read_ingredients(repeats[_i].held);
    g_autoptr(ImgIngredients) target = read_ingredients(repeats[_i].target);
    g_autoptr(ImgIngredients) latest = read_ingredients(repeats[_i].latest);
    g_autoptr(ImgIngredients) build = read_ingredients(repeats[_i].build);
    g_autoptr(ImgList) suspects = img_ingredients_find_suspects(held, target, latest, build);
    g_autofree char *joined = img_ingredients_join_suspects(suspects);
    ck_assert_str_eq(joined, repeats[_i].suspects);
}
END_TEST

START_TEST(a_rollback_restores_a_build_that_gc_took_meanwhile)
{
    g_autoptr(ImgMap) tags = tags_from("+A1 +B2"), after = tags_from("build-B2 pass-B2-aa hold-B2");
    g_autoptr(ImgLedger) then = ledger_of(tags), now = ledger_of(after);
    ImgRun run = run_on(TODAY, 'B', "aa");
    ImgRollback rollback = img_ledger_choose_rollback(then, &run, then->tags);
    g_autoptr(GPtrArray) moves = img_ledger_repair_rollback(now, &rollback, "A1");
    tags_move(after, moves, G_MAXSIZE);
    g_autoptr(ImgMap) expected =
        tags_from("build-B2 pass-B2-aa hold-B2 build-A1 pass-A1-aa promo-A1-aa=A1 latest=A1");
    ck_assert(img_map_equal(after, expected));
}
END_TEST

/* A history whose last two days each promoted a build, as far as day DAYS + 2. */
static ImgMap *two_promotions(GRand *chance)
{
    ImgMap *tags = tags_by_chance(chance, DAYS);
    for (int day = DAYS + 1; day <= DAYS + 2; day++)
        tags_add(tags, "+%c%d", "ABC"[g_rand_int_range(chance, 0, 3)], day);
    return tags;
}

START_TEST(a_rollback_goes_to_a_passed_build_and_never_leaves_latest_on_a_held_one)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    g_autoptr(ImgMap) tags = tags_by_chance(chance, DAYS);
    g_autoptr(ImgLedger) before = ledger_of(tags);
    ImgRun run = run_on(TODAY, 'A', "aa");
    ImgRollback rollback = img_ledger_choose_rollback(before, &run, before->tags);
    ck_assert(!rollback.to || (rollback.to != rollback.from && rollback.to->passed->len > 0));
    for (gsize writes = 0; writes < 8; writes++) {
        g_autoptr(ImgMap) killed = img_map_copy(tags);
        g_free(tags_roll_back(killed, &run, writes));
        g_autoptr(ImgLedger) after = ledger_of(killed);
        ck_assert_msg(!img_ledger_latest(after)->held, "after %zu writes", writes);
    }
}
END_TEST

START_TEST(a_killed_rollback_is_finished_by_the_next)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    g_autoptr(ImgMap) whole = two_promotions(chance), killed = img_map_copy(whole);
    ImgRun first = run_on(TODAY, 'A', "aa"), second = run_on(TODAY + 1, 'A', "aa");
    g_autofree char *all = tags_roll_back(whole, &first, G_MAXSIZE);
    g_autoptr(ImgList) moves = img_list_split(all, " ");
    g_free(tags_roll_back(killed, &first, g_rand_int_range(chance, 1, (gint32)moves->len)));
    g_free(tags_roll_back(killed, &second, G_MAXSIZE));
    ck_assert(img_map_equal(killed, whole));
}
END_TEST

START_TEST(no_run_of_the_same_catalog_undoes_a_rollback)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    g_autoptr(ImgMap) tags = two_promotions(chance);
    char key = *img_map_get(tags, IMG_LATEST);
    ImgRun rollback = run_on(TODAY, key, "aa"),
           run = run_on(TODAY + g_rand_int_range(chance, -1, 2) * 2 + 1, key, "aa");
    g_free(tags_roll_back(tags, &rollback, G_MAXSIZE));
    g_free(tags_promote(tags, &run));
    ck_assert_int_eq(strtol(img_map_get(tags, IMG_LATEST) + 1, NULL, 10), DAYS + 1);
}
END_TEST

void add_rollback_tests(TCase *tests)
{
    add_rows(tests, a_rollback_writes_the_tags_that_it_should, rollbacks);
    add_rows(tests, a_rollback_to_a_named_build_holds_all_that_followed_it, named);
    add_rows(tests, a_build_repeats_what_made_the_held_one_differ, repeats);
    tcase_add_test(tests, a_rollback_restores_a_build_that_gc_took_meanwhile);
    tcase_add_loop_test(
        tests, a_rollback_goes_to_a_passed_build_and_never_leaves_latest_on_a_held_one, 0, SEEDS);
    tcase_add_loop_test(tests, a_killed_rollback_is_finished_by_the_next, 0, SEEDS);
    tcase_add_loop_test(tests, no_run_of_the_same_catalog_undoes_a_rollback, 0, SEEDS);
}
