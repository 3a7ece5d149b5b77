#include "recipe/cut.h"
#include "tests.h"

#define STAGES                                                                                     \
    "ARG TOP=1\nFROM a AS Tools\nSHELL [\"bash\", \"-ec\"]\nARG X=\"a b\" Y\nRUN one\n"            \
    "# a note\nENV E=1\nRUN two \\\n  # inside\n  && 'more'\n"                                     \
    "FROM tools\nRUN three\nCOPY a b\nUSER u\nRUN [\"four\", \"x y\"]\n"

static const struct {
    const char *dockerfile, *heading;
    const char *script, *ends; /* The second is how the text before the step ends. */
} rows[] = {
    {STAGES, "[tools 2/3] RUN one", "bash -ec one\n", "Y\nENV X=\"${X}\"\nENV Y=\"${Y}\"\n"},
    {STAGES, "[tools  9/10] RUN one", "bash -ec one\n", "ENV Y=\"${Y}\"\n"},
    {STAGES, "[linux/arm64 tools 3/3] RUN two", "bash -ec 'two   && '\\''more'\\'''\n", ""},
    {STAGES, "[stage-1 1/3] RUN three", "bash -ec three\n",
     "tools\nENV X=\"${X}\"\nENV Y=\"${Y}\"\n"},
    {STAGES, "[stage-1 2/3] COPY a b", NULL, ""},
    {STAGES, "Step 5/12 : RUN one", "bash -ec one\n", ""},
    {STAGES, "Step 12/12 : RUN four", "four 'x y'\n", ""},
    {STAGES, "[1/2] STEP 4/6: RUN one", "bash -ec one\n", ""},
    {"FROM a\nRUN one\nRUN one\n", "[3/3] RUN one", "/bin/sh -c one\n", "FROM a\nRUN one\n"},
    {"FROM a\nRUN one\nRUN two\n", "STEP 2/3: RUN one", "/bin/sh -c one\n", "FROM a\n"},
    {"FROM a\nRUN <<END\nls\nEND\nRUN b\n", "[2/3] RUN <<END", "/bin/sh -c 'ls\n'\n", "FROM a\n"},
    {"FROM a\nRUN cat <<END\nx\nEND", "[2/2] RUN cat", "/bin/sh -c 'cat <<END\nx\nEND\n'\n", ""},
    {"FROM a\nRUN --mount=from=b,src=/x,dst=/y --mount=type=cache,target=/c go\n", "[2/2] RUN",
     "/bin/sh -c go\n", "FROM a\nCOPY --from=b [\"/x\", \"/y\"]\n"},
};

START_TEST(the_failed_step_is_found_by_its_heading)
{
    ImgStepPlace place = img_step_place_read(rows[_i].heading);
    g_autoptr(ImgCut) cut = img_cut_new(rows[_i].dockerfile, &place);
    ck_assert_ptr_nonnull(cut);
    g_autofree char *script =
        g_strconcat(strstr(rows[_i].dockerfile, " Y\n") ? "[ -n \"$Y\" ] || unset Y\n" : "",
                    rows[_i].script, NULL);
    ck_assert_pstr_eq(cut->script, rows[_i].script ? script : NULL);
    g_autofree char *end = g_strconcat(rows[_i].ends, "LABEL imgctl.scaffold=1\n", NULL);
    ck_assert_msg(g_str_has_suffix(cut->before, end), "%s", cut->before);
}
END_TEST

static const char *const no_steps[] = {"[internal] load metadata", "[tools 1/3] FROM a",
                                       "[other 1/1] RUN one",      "Step 1/12 : ARG TOP=1",
                                       "Step 8/12 : FROM tools",   "[3/2] RUN x"};

START_TEST(nothing_comes_before_a_stage)
{
    ImgStepPlace place = img_step_place_read(no_steps[_i]);
    ck_assert_ptr_null(img_cut_new(STAGES, &place));
}
END_TEST

void add_cut_tests(TCase *tests)
{
    add_rows(tests, the_failed_step_is_found_by_its_heading, rows);
    add_rows(tests, nothing_comes_before_a_stage, no_steps);
}
