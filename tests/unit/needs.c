#include "spec/needs.h"
#include "spec/machines.h"
#include "tests.h"
#include "verify/framing.h"

/* Needs are parted by semicolons, and a need's kind and value by a colon. */
static const struct {
    const char *needs, *arch, *driver;
    ImgFitLevel level;
    const char *reason;
} fits[] = {
    {"toolkit:12.4;cudnn:9.1.0", "sm_90", "550.54.15", IMG_FIT_WHOLE, NULL},
    {"toolkit:12.4", "sm_86", "535.183.01", IMG_FIT_NO_PTX, "cannot compile the PTX of CUDA 12.4"},
    {"toolkit:13.0", "sm_90", "550", IMG_FIT_NEVER, "needs driver 580 or newer, not 550"},
    {"toolkit:12.4;cuda:13.0", "sm_90", "570", IMG_FIT_NEVER, "x's CUDA 13.0 needs driver 580"},
    {"toolkit:11.2;cudnn:8.1.1", "sm_90", NULL, IMG_FIT_NEVER, "CUDA 11.2 has no code for sm_90"},
    {"toolkit:11.2;cudnn:8.1.1", "sm_100", NULL, IMG_FIT_NEVER, "no code for sm_100"},
    {"toolkit:11.2;cudnn:8.1.1", "sm_89", NULL, IMG_FIT_WHOLE, NULL},
    {"toolkit:11.8;cudnn:8", "sm_90", NULL, IMG_FIT_WHOLE, NULL},
    {"cudnn:8.2.0", "sm_90", NULL, IMG_FIT_NEVER, "cuDNN 8.2.0 needs sm_89 or older"},
    {"cuda:12.8;cudnn:9.11.0", "sm_70", "570", IMG_FIT_NEVER, "needs sm_75 or newer, not sm_70"},
    {"cudnn:9", "sm_70", NULL, IMG_FIT_WHOLE, NULL},
    {"toolkit:12.4;cudnn:9.1.0", "sm_100", NULL, IMG_FIT_NO_CODE, "no code for sm_100"},
    {"code:cuda12 sm_80", "Ampere", NULL, IMG_FIT_WHOLE, NULL},
    {"code:cuda12 sm_86", "Ampere", NULL, IMG_FIT_NO_CODE, "no code for sm_80, only for sm_86"},
    {"code:cuda12 sm_90a compute_90a@8.4", "sm_100", NULL, IMG_FIT_NO_CODE, "sm_100"},
    {"code:cuda12 sm_80 compute_80@8.4", "sm_90", "550", IMG_FIT_WHOLE, NULL},
    {"code:cuda12 sm_80 compute_80@8.4", "sm_90", "535", IMG_FIT_NO_CODE, "too new for driver 535"},
    {"code:cuda13 sm_90|cuda12 sm_90", "sm_90", "535", IMG_FIT_WHOLE, NULL},
    {"code:cuda13", NULL, "535", IMG_FIT_NEVER, "needs driver 580"},
    {"require:cuda>=12.4", "sm_90", "535", IMG_FIT_SHUT_OUT, "does not meet cuda>=12.4"},
    {"code:;code:|@;toolkit:x;newer:kind", "sm_90", "535", IMG_FIT_WHOLE, NULL},
};

START_TEST(a_machine_is_held_against_each_need)
{
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(NULL, NULL, NULL);
    g_autoptr(GPtrArray) needs = img_needs_new();
    g_autoptr(ImgList) written = img_list_split(fits[_i].needs, ";");
    img_list_each (written, need) {
        g_auto(GStrv) parts = g_strsplit(need, ":", 2);
        img_needs_add(needs, parts[0], *need == 't' ? "CUDA" : "x", parts[1]);
    }
    ImgMachine machine = {.arch = (char *)fits[_i].arch, .driver = (char *)fits[_i].driver};
    g_auto(ImgFit) fit = img_needs_fit(workspace, needs, &machine);
    ck_assert_int_eq(fit.level, fits[_i].level);
    if (fits[_i].reason)
        assert_holds(fit.reason, fits[_i].reason);
}
END_TEST

START_TEST(a_compat_driver_counts_only_where_the_image_has_one_and_the_machine_takes_it)
{
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(NULL, NULL, NULL);
    g_autoptr(GPtrArray) needs = img_needs_new();
    img_needs_add(needs, "toolkit", "CUDA", "13.0");
    if (_i & 1)
        img_needs_add(needs, "compat", "compat driver", "580.65.06");
    g_auto(ImgFit) fit =
        img_needs_fit(workspace, needs, &(ImgMachine){.driver = "535", .compat = _i >> 1});
    ck_assert_int_eq(fit.level, _i == 3 ? IMG_FIT_WHOLE : IMG_FIT_NEVER);
}
END_TEST

static const struct {
    const char *arch, *driver;
    ImgSeenGpu seen;
    const char *mismatch;
} claims[] = {
    {"sm_90", "570.124.06", {"sm_90", "570.124.06", "12.8"}, NULL},
    {"9.0", "570", {"sm_90", "570.86.10", "13.0"}, NULL},
    {"Ampere", NULL, {"sm_86", NULL, NULL}, NULL},
    {"sm_80", NULL, {"sm_86", NULL, NULL}, "its GPU is sm_86, not sm_80"},
    {NULL, "570.12", {"sm_90", "570.124.06", "12.8"}, "its driver is 570.124.06, not 570.12"},
    {NULL, "535.183.01", {"sm_90", NULL, "12.2"}, NULL},
    {NULL,
     "535.183.01",
     {"sm_90", NULL, "12.4"},
     "its driver is for CUDA 12.4, and 535.183.01 is for 12.2"},
};

START_TEST(a_gpu_must_be_what_the_catalog_says_as_far_as_that_is_written)
{
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(NULL, NULL, NULL);
    ImgMachine machine = {.arch = (char *)claims[_i].arch, .driver = (char *)claims[_i].driver};
    g_autofree char *mismatch = img_machine_mismatch(workspace, &machine, &claims[_i].seen);
    ck_assert_pstr_eq(mismatch, claims[_i].mismatch);
}
END_TEST

static const struct {
    const char *output, *taken;
    gboolean is_broken;
} outputs[] = {
    {"banner\nT:1:4:a\\tb\n+ probe suite T 7\n0: T:2:1:c", "a\tb;c;", FALSE},
    {"T:1:1:a\nT:1:1:x\nT:2:1:b", "a;b;", FALSE},
    {"T:1:1:a\nT:3:1:c\nT:2:1:b", "a;", TRUE},
    {"T:1:3:a", "", TRUE},
    {"T:1:2:a\\", "", TRUE},
    {"T:", "", TRUE},
    {"U:1:1:a", "", FALSE},
};

START_TEST(only_whole_lines_in_their_order_are_taken)
{
    ImgFraming framing = {.token = "T"};
    g_autoptr(GString) taken = g_string_new(NULL);
    g_autoptr(ImgList) lines = img_list_split(outputs[_i].output, "\n");
    img_list_each (lines, line) {
        g_autofree char *text = NULL;
        if (img_framing_take(&framing, line, &text) && text)
            g_string_append_printf(taken, "%s;", text);
    }
    ck_assert_str_eq(taken->str, outputs[_i].taken);
    ck_assert_int_eq(framing.is_broken, outputs[_i].is_broken);
}
END_TEST

void add_needs_tests(TCase *tests)
{
    add_rows(tests, a_machine_is_held_against_each_need, fits);
    tcase_add_loop_test(
        tests, a_compat_driver_counts_only_where_the_image_has_one_and_the_machine_takes_it, 0, 4);
    add_rows(tests, a_gpu_must_be_what_the_catalog_says_as_far_as_that_is_written, claims);
    add_rows(tests, only_whole_lines_in_their_order_are_taken, outputs);
}
