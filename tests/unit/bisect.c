#include "resolve/bisect.h"
#include "core/list.h"
#include "tests.h"

/* An image that fails whenever it has all of one of the @groups, and also at the trial @flake. */
typedef struct {
    GPtrArray *groups; /* Of choices. */
    int flake, stop;
    int trials;
} Image;

static gboolean holds(const char *choice, const char *group)
{
    for (gsize i = 0; group[i]; i++) {
        if (group[i] == IMG_TAKEN && choice[i] != IMG_TAKEN)
            return FALSE;
    }
    return TRUE;
}

static gboolean is_broken(const Image *image, const char *choice)
{
    img_list_each (image->groups, group) {
        if (holds(choice, group))
            return TRUE;
    }
    return FALSE;
}

static ImgTrialResult try(const char *choice, G_GNUC_UNUSED gboolean again, void *data)
{
    Image *image = data;
    if (++image->trials == image->stop)
        return IMG_TRIAL_STOPPED;
    return image->trials == image->flake || is_broken(image, choice) ? IMG_TRIAL_FAILED
                                                                     : IMG_TRIAL_PASSED;
}

START_TEST(one_culprit_among_32_takes_at_most_7_trials)
{
    g_autoptr(ImgList) groups = img_list_new();
    g_ptr_array_add(groups, g_strnfill(32, IMG_LEFT));
    ((char *)groups->pdata[0])[_i] = IMG_TAKEN;
    Image image = {.groups = groups};
    g_auto(ImgBisection) found = img_bisect(32, try, &image);
    ck_assert_int_le(image.trials, 7);
    ck_assert_uint_eq(found.culprits->len, 1);
    ck_assert_str_eq(found.culprits->pdata[0], groups->pdata[0]);
    ck_assert_ptr_eq(strchr(found.taken, IMG_LEFT), found.taken + _i);
    ck_assert_ptr_eq(strrchr(found.taken, IMG_LEFT), found.taken + _i);
}
END_TEST

static const struct {
    const char *groups;
    int flake, stop;
    ImgBisectEnd end;
    gboolean flaky;
    const char *taken, *culprits;
} searches[] = {
    {"01001", 0, 0, IMG_BISECT_PASSED, FALSE, "10110", "01001"},
    {"10000 00010", 0, 0, IMG_BISECT_PASSED, FALSE, "01101", "10000 00010"},
    {"11111", 0, 0, IMG_BISECT_PASSED, FALSE, "00000", "11111"},
    {"1", 0, 0, IMG_BISECT_PASSED, FALSE, "0", "1"},
    {"00000", 0, 0, IMG_BISECT_BROKEN, FALSE, "11111", ""},
    {"0", 0, 0, IMG_BISECT_BROKEN, FALSE, "1", ""},
    {"", 0, 0, IMG_BISECT_PASSED, TRUE, "11111", ""},
    {"", 0, 0, IMG_BISECT_PASSED, TRUE, "1", ""},
    {"", 1, 0, IMG_BISECT_PASSED, TRUE, "11111", ""},
    {"00010", 1, 0, IMG_BISECT_PASSED, TRUE, "11101", "00010"},
    {"00010", 0, 2, IMG_BISECT_STOPPED, FALSE, "11111", ""},
};

START_TEST(only_what_keeps_failing_is_blamed)
{
    g_autoptr(ImgList) groups = img_list_split(searches[_i].groups, " ");
    Image image = {groups, searches[_i].flake, searches[_i].stop, 0};
    g_auto(ImgBisection) found = img_bisect(strlen(searches[_i].taken), try, &image);
    g_autofree char *culprits = img_list_join(found.culprits, " ");
    ck_assert_int_eq(found.end, searches[_i].end);
    ck_assert_str_eq(found.taken, searches[_i].taken);
    ck_assert_str_eq(culprits, searches[_i].culprits);
    ck_assert_int_eq(found.flaky, searches[_i].flaky);
}
END_TEST

START_TEST(whatever_breaks_and_whichever_trial_is_flaky_no_innocent_is_blamed)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(_i);
    for (int round = 0; round < 200; round++) {
        int count = g_rand_int_range(chance, 1, 40);
        g_autoptr(ImgList) groups = img_list_new();
        for (int left = g_rand_int_range(chance, 1, 4); left > 0; left--) {
            char *group = g_strnfill(count, IMG_LEFT);
            for (int size = g_rand_int_range(chance, 1, 4); size > 0; size--)
                group[g_rand_int_range(chance, 0, count)] = IMG_TAKEN;
            g_ptr_array_add(groups, group);
        }
        Image image = {groups, .flake = _i ? g_rand_int_range(chance, 1, 20) : 0};
        g_auto(ImgBisection) found = img_bisect(count, try, &image);
        ck_assert_int_eq(found.end, IMG_BISECT_PASSED);
        ck_assert(!is_broken(&image, found.taken));
        /* A flake can make part of a group look like the whole. */
        img_list_each (found.culprits, culprits) {
            gboolean guilty = img_list_has(groups, culprits);
            img_list_each (groups, group)
                guilty |= image.flake && holds(group, culprits);
            ck_assert_msg(guilty, "%s", culprits);
        }
    }
}
END_TEST

void add_bisect_tests(TCase *tests)
{
    tcase_add_loop_test(tests, one_culprit_among_32_takes_at_most_7_trials, 0, 32);
    add_rows(tests, only_what_keeps_failing_is_blamed, searches);
    tcase_add_loop_test(tests, whatever_breaks_and_whichever_trial_is_flaky_no_innocent_is_blamed,
                        0, 2);
}
