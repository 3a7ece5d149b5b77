/* What to build, and where `latest` and <key> go. The row's number is a property's seed. */
#include "ledger/action.h"
#include "ledger/promote.h"
#include "ledger/stamp.h"
#include "tags.h"

enum { SEEDS = 150, DAYS = 14, TODAY = 20 };

#define ROLLED_BACK "+A1 +B2 promo-A3=A1 latest=A1 hold-B2"

/* Each run has the key B and the checks aa. */
static const struct {
    const char *tags;
    ImgReason reason;
    const char *build;
} decisions[] = {
    {"", IMG_REASON_NEW_KEY, NULL},
    {"+A1", IMG_REASON_NEW_KEY, NULL},
    {"+B15", IMG_REASON_UP_TO_DATE, "B15"},
    {"+B15 +A16", IMG_REASON_UNPROMOTED, "B15"},
    {"+B9", IMG_REASON_TOO_OLD, NULL},
    {"+B40", IMG_REASON_TOO_OLD, NULL},
    {"build-B15", IMG_REASON_AWAITS_CHECKS, "B15"},
    {"build-B15 pass-B15-bb", IMG_REASON_CHECKS_CHANGED, "B15"},
    {"build-B15 pass-B15-bb checked-B15-aa", IMG_REASON_AWAITS_CHECKS, "B15"},
    {"build-B15 pass-B15-bb fail-B15-aa", IMG_REASON_FAILED, NULL},
    {"+B15 build-B16 fail-B16-aa", IMG_REASON_UP_TO_DATE, "B15"},
    {"+B15 fail-B15-bb", IMG_REASON_UP_TO_DATE, "B15"},
    {ROLLED_BACK, IMG_REASON_HELD, "B2"},
    {"+A1 +B2 orphan-B2", IMG_REASON_PARENT, NULL},
    {"+A1 +B2 orphan-B2 hold-B2", IMG_REASON_HELD, "B2"},
    {"+B15 build-B16 pass-B16-aa orphan-B16", IMG_REASON_UP_TO_DATE, "B15"},
};

START_TEST(the_tags_decide_what_a_run_does)
{
    g_autoptr(ImgMap) tags = tags_from(decisions[_i].tags);
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    ImgRun run = run_on(TODAY, 'B', "aa");
    const ImgBuild *usable = img_ledger_usable(ledger, run.key, run.checks);
    ImgCircumstances circumstances = {.now = run.started,
                                      .max_age = 10 * DAY / G_USEC_PER_SEC,
                                      .built_at = usable ? img_stamp_time(usable->stamp) : 0};
    ImgDecision decision = img_ledger_decide(ledger, &run, &circumstances);
    ck_assert_int_eq(decision.reason, decisions[_i].reason);
    ck_assert_pstr_eq(decision.build ? decision.build->digest : NULL, decisions[_i].build);

    circumstances.rebuild = TRUE;
    decision = img_ledger_decide(ledger, &run, &circumstances);
    ck_assert(decision.action == IMG_ACTION_BUILD && decision.refresh);
}
END_TEST

typedef enum { PLAIN, NO_PROMOTE, WROTE_LATEST } Way;

/* Each run began on day 20, with the key B and the checks aa. */
static const struct {
    const char *what, *tags;
    Way way;
    const char *moves, *for_consumers;
} promotions[] = {
    {"a passed build gets both tags, and then its promo", "+A1 build-B20 pass-B20-aa", PLAIN,
     "B=B20 latest=B20 promo-B20-aa", "B20"},
    {"right tags are left alone", "+A1 +B2", PLAIN, "", "B2"},
    {"a candidate moves nothing", "+A1 build-B20 checked-B20-aa", PLAIN, "", NULL},
    {"a pass under other checks does not count", "+A1 build-B2 pass-B2-bb", PLAIN, "", NULL},
    {"--no-promote moves only the key", "+A1 build-B20 pass-B20-aa", NO_PROMOTE, "B=B20", "B20"},
    {"a revert needs no build", "+B1 +A2", PLAIN, "latest=B1 promo-B20-aa=B1", "B1"},
    {"a killed run's promo is made up", "+A1 build-B2 pass-B2-aa B=B2 latest=B2", PLAIN,
     "promo-B20-aa=B2", "B2"},
    {"a run that began later keeps latest", "+A21 build-B20 pass-B20-aa", PLAIN, "B=B20", "B20"},
    {"and gets it back if it was written over", "+A21 +B20", WROTE_LATEST, "latest=A21", "B20"},
    {"older checks do not bring back what failed newer ones",
     "+B1 fail-B1-bb build-B22 pass-B22-bb promo-B22-bb B=B22 latest=B22", PLAIN, "", "B1"},
    {"nor does a run that leaves latest alone",
     "+B1 fail-B1-bb build-B2 pass-B2-bb promo-B2-bb B=B2 latest=B2", NO_PROMOTE, "", "B1"},
    {"a failed retest goes back to a tested build", "+A1 +B2 fail-B2-aa", PLAIN,
     "latest=A1 promo-A20-aa=A1", NULL},
    {"but not to a branch's", "build-A1 pass-A1-aa +B2 fail-B2-aa", PLAIN, "", NULL},
    {"nor to one that has not had these checks", "build-A1 pass-A1-bb promo-A1-bb +B2 fail-B2-aa",
     PLAIN, "", NULL},
    {"a later run has reverted", "+A1 want-B20-aa=A1 want-A21-aa=A1 build-B20 pass-B20-aa", PLAIN,
     "B=B20", "B20"},
    {"and gets latest back", "+A1 +B20 want-A21-aa=A1", WROTE_LATEST, "latest=A1", "B20"},
    {"a later run that has yet to build stops nothing", "+A1 want-C21-aa=A1 build-B20 pass-B20-aa",
     PLAIN, "B=B20 latest=B20 promo-B20-aa", "B20"},
    {"a later run has taken back the check that failed", "+A1 +B2 fail-B2-aa want-B21-bb=B2", PLAIN,
     "", NULL},
    {"what came after a held build does not stand in for it", ROLLED_BACK " +C4", PLAIN, "", NULL},
    {"what a revert had replaced does", "+B1 +A2 promo-B3-aa=B1 promo-A4=A2 latest=A2 hold-B1",
     PLAIN, "", "A2"},
    {"a hold stays", ROLLED_BACK, PLAIN, "", "A1"},
    {"a hold outlasts a candidate", ROLLED_BACK " build-B20", PLAIN, "", "A1"},
    {"a hold ends with a newer build that passes", ROLLED_BACK " build-B20 pass-B20-aa", PLAIN,
     "B=B20 latest=B20 promo-B20-aa", "B20"},
    {"latest is taken off a held build", ROLLED_BACK " latest=B2", PLAIN,
     "latest=A1 promo-A20-aa=A1", NULL},
    {"a revert to what a rollback chose ends it", "+B1 +A2 promo-B3=B1 latest=B1 hold-A2", PLAIN,
     "promo-B20-aa=B1", "B1"},
    {"a revert to a key with a held build takes its sound one",
     "+B1 +B2 promo-B3=B1 B=B1 hold-B2 +C4", PLAIN, "latest=B1 promo-B20-aa=B1", "B1"},
};

START_TEST(a_run_moves_the_tags_that_it_should)
{
    g_autoptr(ImgMap) tags = tags_from(promotions[_i].tags);
    g_autoptr(ImgLedger) before = ledger_of(tags);
    ImgRun run = run_on(TODAY, 'B', "aa");
    run.with_latest = promotions[_i].way != NO_PROMOTE;
    run.wrote_latest = promotions[_i].way == WROTE_LATEST;
    const ImgBuild *given = img_ledger_for_consumers(before, &run);
    ck_assert_pstr_eq(given ? given->digest : NULL, promotions[_i].for_consumers);
    g_autofree char *moves = tags_promote(tags, &run);
    assert_words(moves, promotions[_i].moves);
}
END_TEST

/* The run is that of the table above. */
static const struct {
    const char *tags;
    gboolean has_work;
    const char *want;
} announcements[] = {
    {"", TRUE, NULL},
    {"+A1", TRUE, "A1"},
    {"+B1", TRUE, NULL},
    {"+A1 want-B2-aa=A1", TRUE, NULL},
    {"+A21", TRUE, NULL},
    {"+B1", FALSE, NULL},
    {ROLLED_BACK, FALSE, NULL},
    {"+B1 want-A2-aa=B1", FALSE, "B1"},
    {"+B1 want-B2-bb=B1", FALSE, "B1"},
    {"+B1 want-A2-aa=B1 want-B3-aa=B1", FALSE, NULL},
};

START_TEST(a_run_leaves_word_only_where_another_could_need_it)
{
    g_autoptr(ImgMap) tags = tags_from(announcements[_i].tags);
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    ImgRun run = run_on(TODAY, 'B', "aa");
    g_autoptr(GPtrArray) moves = img_ledger_announce(ledger, &run, announcements[_i].has_work);
    const ImgTagMove *move = img_at(moves, 0);
    ck_assert_pstr_eq(move ? move->digest : NULL, announcements[_i].want);
}
END_TEST

START_TEST(a_revision_is_not_given_the_build_of_a_later_commit)
{
    g_autoptr(ImgMap) tags = tags_from("+B1 +A2 promo-B3-aa=B1 promo-A4=A2 latest=A2 hold-B1");
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    ImgRun run = run_on(TODAY, 'B', "aa");
    run.at_revision = TRUE;
    ck_assert_ptr_null(img_ledger_for_consumers(ledger, &run));
}
END_TEST

START_TEST(a_branch_keeps_its_index_when_another_writes_a_newer_one_of_the_same_key)
{
    g_autoptr(ImgMap) tags =
        tags_from("build-A1 pass-A1-aa +B2 build-A3 fail-A3-aa build-B4 pass-B4-bb");
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    ImgRun run = run_on(TODAY, 'B', "aa"), of_member = run_on(TODAY, 'A', "aa");
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    g_ptr_array_add(members, (gpointer)img_ledger_usable(ledger, of_member.key, "aa"));
    ImgDecision decision = img_ledger_decide_index(ledger, &run, members);
    ck_assert_int_eq(decision.reason, IMG_REASON_UP_TO_DATE);
    ck_assert_str_eq(decision.build->digest, "B2");
}
END_TEST

static const char *const holds[][2] = {
    {"+A1 +B2", NULL},
    {ROLLED_BACK, "B2"},
    {ROLLED_BACK " build-B4", "B2"},
    {ROLLED_BACK " +B4", NULL},
    {ROLLED_BACK " promo-A4-aa=A1", NULL},
};

START_TEST(a_rollback_is_in_force_until_a_newer_build_or_a_revert)
{
    g_autoptr(ImgMap) tags = tags_from(holds[_i][0]);
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    const ImgBuild *held = img_ledger_held(ledger, NULL);
    ck_assert_pstr_eq(held ? held->digest : NULL, holds[_i][1]);
}
END_TEST

START_TEST(a_promotion_from_the_future_does_not_outrank_a_run)
{
    g_autoptr(ImgMap) tags = tags_from("+B1 +A400");
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    ImgRun run = run_on(TODAY, 'B', "aa");
    run.is_stale = _i;
    ck_assert_int_eq(img_run_outrank_future(&run, ledger, run.started), 380 * DAY / G_USEC_PER_SEC);
    g_free(tags_promote(tags, &run));
    ck_assert_str_eq(img_map_get(tags, IMG_LATEST), run.is_stale ? "A400" : "B1");
}
END_TEST

/* It began on any day, so later runs may have come before it. */
static ImgRun any_run(GRand *chance)
{
    ImgRun run =
        run_on(g_rand_int_range(chance, DAYS - 4, DAYS + 4), "ABC"[g_rand_int_range(chance, 0, 3)],
               g_rand_boolean(chance) ? "aa" : "bb");
    g_strlcat(run.stamp, "5", sizeof run.stamp);
    g_strlcpy(run.rank, run.stamp, sizeof run.rank);
    return run;
}

START_TEST(promotion_gives_consumers_only_passed_builds_and_comes_to_rest)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    g_autoptr(ImgMap) tags = tags_by_chance(chance, DAYS);
    ImgRun run = any_run(chance);
    run.with_latest = _i % 4 > 0;
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    g_autoptr(GPtrArray) moves = img_ledger_promote(ledger, &run);
    img_foreach (const ImgTagMove *, move, moves) {
        const ImgBuild *build = img_ledger_build_at(ledger, move->digest);
        ck_assert(build->passed->len > 0 && !build->held);
        ck_assert(run.with_latest || img_text_is(move->tag, run.key));
        ck_assert(!img_text_is(move->tag, run.key) || img_text_is(build->key, run.key));
    }

    /* Wherever it is killed, doing it again ends in the same place. */
    g_autoptr(ImgMap) killed = img_map_copy(tags);
    tags_move(tags, moves, G_MAXSIZE);
    tags_move(killed, moves, g_rand_int_range(chance, 0, 3));
    g_free(tags_promote(killed, &run));
    ck_assert_str_eq(img_map_get(killed, IMG_LATEST), img_map_get(tags, IMG_LATEST));
    ck_assert_pstr_eq(img_map_get(killed, run.key), img_map_get(tags, run.key));
    g_autofree char *again = tags_promote(tags, &run);
    ck_assert_str_eq(again, "");
}
END_TEST

START_TEST(the_run_that_began_last_wins_in_whatever_order_they_end)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    g_autoptr(ImgMap) tags = tags_by_chance(chance, DAYS);
    g_autoptr(ImgList) builds = img_list_new();
    for (int day = TODAY; day < TODAY + 4; day++)
        img_list_addf(builds, "%c%d", "ABC"[g_rand_int_range(chance, 0, 3)], day);
    const char *last = builds->pdata[3];
    shuffle(chance, builds);
    img_list_each (builds, id) {
        ImgRun run = run_on((int)strtol(id + 1, NULL, 10), *id, "aa");
        tags_add(tags, "build-%s pass-%s-aa", id, id);
        g_free(tags_promote(tags, &run));
    }
    ck_assert_str_eq(img_map_get(tags, IMG_LATEST), last);
}
END_TEST

START_TEST(promotion_ignores_the_order_of_the_tags)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    g_autoptr(ImgMap) tags = tags_by_chance(chance, DAYS), shuffled = img_map_new();
    g_autoptr(ImgList) order = img_map_keys(tags);
    shuffle(chance, order);
    img_list_each (order, tag)
        img_map_set(shuffled, tag, img_map_get(tags, tag));
    ImgRun run = any_run(chance);
    g_autofree char *one = tags_promote(tags, &run), *other = tags_promote(shuffled, &run);
    ck_assert_str_eq(one, other);
}
END_TEST

void add_promotion_tests(TCase *tests)
{
    add_rows(tests, the_tags_decide_what_a_run_does, decisions);
    add_rows(tests, a_rollback_is_in_force_until_a_newer_build_or_a_revert, holds);
    add_rows(tests, a_run_leaves_word_only_where_another_could_need_it, announcements);
    tcase_add_test(tests, a_revision_is_not_given_the_build_of_a_later_commit);
    tcase_add_test(tests, a_branch_keeps_its_index_when_another_writes_a_newer_one_of_the_same_key);
    add_rows(tests, a_run_moves_the_tags_that_it_should, promotions);
    tcase_add_loop_test(tests, a_promotion_from_the_future_does_not_outrank_a_run, 0, 2);
    tcase_add_loop_test(tests, promotion_gives_consumers_only_passed_builds_and_comes_to_rest, 0,
                        SEEDS);
    tcase_add_loop_test(tests, the_run_that_began_last_wins_in_whatever_order_they_end, 0, SEEDS);
    tcase_add_loop_test(tests, promotion_ignores_the_order_of_the_tags, 0, SEEDS);
}
