/* Which builds gc may delete. The row's number is a property's seed. */
#include "ledger/retention.h"
#include "ledger/promote.h"
#include "tags.h"

enum { SEEDS = 150, DAYS = 18, TODAY = 20 };

#define AFTER_A25 "B-20200126T000001Z-"

static const ImgTenant IMAGE = {.prefix = ""};

/* It keeps the newest build and those of the last 3 days. @in_use are keys and the like. */
static GPtrArray *judge(ImgMap *tags, const ImgTenant *tenant, const char *in_use)
{
    g_autoptr(ImgMap) users = tags_from(in_use), children = img_map_new_of(img_array_free);
    g_autoptr(ImgList) protect = img_list_of("release-*");
    img_map_put(children, "index", img_list_of("A1"));
    ImgRetention policy = {time_of_day(TODAY), 3 * DAY, .keep = 1, protect, users};
    return img_ledger_retain(&policy, &(ImgContents){tags, .children = children}, tenant, 1);
}

/* What becomes of A1. */
static const struct {
    const char *tags, *in_use, *kept;
} fates[] = {
    {"+A1 +B2", "", NULL},
    {"build-A1", "", "among the newest"},
    {"+A1 build-B2", "", "also tagged latest"},
    {"+A1 +B2 theirs=A1", "", "also tagged theirs"},
    {"+A1 +B2 release-1=A1", "", "protected: release-1"},
    {"+A1 +B2 multi=index", "", "part of the index multi"},
    {"+A1 +B2 hold-A1 fail-A1-bb promo-A5=A1", "", NULL},
    {"+A1 +B2", "A=catalog", "catalog"},
    {"+A1 +A2", "A=catalog A-aa=catalog", NULL},
    {"+A1 build-A2 +B3", "A=catalog", "catalog"},
    {"+A1 build-A2 pass-A2-bb A=A2 latest=A2", "A=catalog A-bb=catalog A-aa=branch", "branch"},
    {"+A1 +A2 hold-A2", "A-aa=catalog", "catalog"},
    {"+A1 +B2 for-A-aa-5-e-1=A1", "", NULL},
    {"+A1 +B2 for-A-aa-5-e-1=A1", "5=branch", "branch"},
    {"+A1 +B2 for-A-aa-5-e-1=A1 for-B-aa-5-e-2=B2", "5=catalog", NULL},
    {"+A1 build-B2 latest=B2 for-A-aa-5-e-1=A1 for-B-aa-5-e-2=B2", "5=catalog", "catalog"},
    {"+A1 +A2 for-A-aa-5-e-1=A1", "5=catalog", "catalog"},
};

START_TEST(a_build_is_kept_for_a_reason_or_not_at_all)
{
    g_autoptr(ImgMap) tags = tags_from(fates[_i].tags);
    g_autoptr(GPtrArray) all = judge(tags, &IMAGE, fates[_i].in_use);
    const ImgFate *oldest = img_at(all, all->len - 1);
    ck_assert_str_eq(oldest->digest, "A1");
    ck_assert_pstr_eq(oldest->kept, fates[_i].kept);
}
END_TEST

static const struct {
    const char *tags;
    ImgTenant tenant;
    const char *deleted;
} tenants[] = {
    {"build-A16 build-A17 build-A18 build-A19", {.prefix = ""}, "A17 A16"},
    /* The day 25 is in the future. What follows it was really made on the day 1, or 19. */
    {"build-A25 build-B26", {.prefix = ""}, ""},
    {"build-A25 build-" AFTER_A25 "1577923200000=B1", {.prefix = ""}, "A25"},
    {"build-A25 build-" AFTER_A25 "1579478400000=B19", {.prefix = ""}, ""},
    {"build-A1 build-A2", {"", .is_cache = TRUE}, "A2 A1"},
    {"build-A1 build-A2", {"", .left_alone = "its key is not known"}, ""},
    {"x-build-A1=A1 x-build-A2=A2 x-y-build-A3=A3 x-y-build-A4=A4", {.prefix = "x-"}, "A1"},
    {"x-build-A1=A1 x-build-A2=A2 y-build-A1=A1", {.prefix = "x-"}, ""},
};

START_TEST(a_name_loses_only_old_builds_of_its_own)
{
    g_autoptr(ImgMap) tags = tags_from(tenants[_i].tags);
    g_autoptr(GPtrArray) all = judge(tags, &tenants[_i].tenant, "");
    g_autoptr(ImgList) deleted = img_list_new();
    img_foreach (const ImgFate *, fate, all)
        img_list_add(deleted, fate->kept ? NULL : fate->digest);
    g_autofree char *text = img_list_join(deleted, " ");
    ck_assert_str_eq(text, tenants[_i].deleted);
}
END_TEST

static char *given_to_consumers(const ImgMap *tags, const ImgRun *run)
{
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    const ImgBuild *build = img_ledger_passed(ledger, run->key, run->checks);
    return g_strjoin(" ", img_map_get(tags, IMG_LATEST),
                     img_text_or(img_map_get(tags, run->key), "-"), build ? build->digest : "-",
                     NULL);
}

START_TEST(gc_changes_nothing_for_consumers_wherever_it_is_killed)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    g_autoptr(ImgMap) tags = tags_by_chance(chance, DAYS);
    ImgRun run = run_on(TODAY, 'A', "aa");
    g_autofree char *before = given_to_consumers(tags, &run);
    g_autoptr(GPtrArray) all = judge(tags, &IMAGE, "A=catalog A-aa=catalog");
    img_foreach (const ImgFate *, fate, all) {
        g_autoptr(ImgList) order = img_fate_deletion_order(fate);
        ck_assert_str_eq(img_at(order, order->len - 1), fate->tag);
        img_list_each (fate->kept ? NULL : order, tag) {
            img_map_remove(tags, tag);
            g_autofree char *now = given_to_consumers(tags, &run);
            ck_assert_str_eq(now, before);
        }
    }

    g_autoptr(GPtrArray) left = judge(tags, &IMAGE, "A=catalog A-aa=catalog");
    ck_assert_uint_gt(left->len, 0);
    img_foreach (const ImgFate *, fate, left)
        ck_assert_ptr_nonnull(fate->kept);
}
END_TEST

void add_retention_tests(TCase *tests)
{
    add_rows(tests, a_build_is_kept_for_a_reason_or_not_at_all, fates);
    add_rows(tests, a_name_loses_only_old_builds_of_its_own, tenants);
    tcase_add_loop_test(tests, gc_changes_nothing_for_consumers_wherever_it_is_killed, 0, SEEDS);
}
