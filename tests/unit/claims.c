/* How a runner finds the build that another release made. Its own has the key A and the checks aa,
 * and its source is 5, and its release e. */
#include "ledger/claim.h"
#include "tags.h"

#define BY_OTHER "build-B2 pass-B2-bb promo-B2-bb latest=B2 B=B2 for-B-bb-5-f-2=B2"
#define BY_OURS "+A1 for-A-aa-5-e-1=A1"

static ImgRun runner(void)
{
    ImgRun run = run_on(9, 'A', "aa");
    g_strlcpy(run.source, "5", sizeof run.source);
    g_strlcpy(run.gpu_source, "6", sizeof run.gpu_source);
    g_strlcpy(run.release, "e", sizeof run.release);
    return run;
}

static const struct {
    const char *what, *tags, *given;
} choices[] = {
    {"its own release built it", BY_OURS, "A1"},
    {"another did", BY_OTHER, "B2"},
    {"both did", BY_OURS " " BY_OTHER, "B2"},
    {"the builder went back", BY_OURS " " BY_OTHER " for-A-aa-5-e-10=A1", "A1"},
    {"it turned out to need a GPU", "build-B2 pass-B2-bb for-B-bb-6-f-1=B2", "B2"},
    {"another checkout's", "build-B2 pass-B2-bb for-B-bb-7-f-1=B2", NULL},
    {"the user's checks have changed", "build-A1 pass-A1-bb for-A-bb-7-f-1=A1", NULL},
    {"new checks await a GPU", BY_OURS " checked-A1-bb for-A-bb-5-f-2=A1", "A1"},
    {"a new key awaits one", BY_OURS " build-B2 for-B-bb-5-f-2=B2", "A1"},
    {"new checks fail it", BY_OURS " fail-A1-bb for-A-bb-5-f-2=A1", NULL},
    {"as does a key with no build", BY_OURS " fail-A1-bb for-B-bb-5-f-2=A1", NULL},
    {"newer ones pass it", BY_OURS " fail-A1-bb for-A-bb-5-f-2=A1 pass-A1-cc for-A-cc-5-f-3=A1",
     "A1"},
    {"a branch's checks fail it", BY_OURS " fail-A1-bb for-A-bb-7-f-2=A1", "A1"},
    {"its own release meant another key", "+B1 for-B-aa-5-e-1=B1", NULL},
    {"its own checks have failed it since", BY_OTHER " fail-B2-aa for-B-aa-7-e-3=B2", NULL},
    {"or before a newer release passed it", BY_OTHER " fail-B2-aa for-B-aa-7-e-1=B2", "B2"},
    {"it was rolled back", "+C1 " BY_OTHER " hold-B2 promo-C3=C1 latest=C1", "C1"},
    {"from before claims", "build-A1 pass-A1-0e", "A1"},
    {"which awaits a GPU again", "build-A1 pass-A1-0e checked-A1-aa for-A-aa-5-e-1=A1", "A1"},
    {"which fails now", "build-A1 pass-A1-0e fail-A1-bb for-A-bb-5-f-1=A1", NULL},
    {"which failed then", "build-A1 pass-A1-0e promo-A1-0e fail-A1-0f want-A2-0f=A1", NULL},
    {"and passed again", "build-A1 pass-A1-0e fail-A1-0f pass-A1-0d want-A2-0d=A1", "A1"},
    {"which was rolled back", "build-A1 pass-A1-0e hold-A1", NULL},
    {"of another key", "build-B1 pass-B1-0e", NULL},
    {"which never passed", "build-A1 checked-A1-0e", NULL},
};

START_TEST(a_runner_is_given_the_passed_build_of_its_source)
{
    g_autoptr(ImgMap) tags = tags_from(choices[_i].tags);
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    ImgRun run = runner();
    const ImgBuild *build = img_claims_choose(ledger, &run);
    ck_assert_msg(g_strcmp0(build ? build->digest : NULL, choices[_i].given) == 0, "%s: got %s",
                  choices[_i].what, build ? build->digest : "none");
}
END_TEST

static const struct {
    const char *tags, *claim;
    gboolean is_behind;
} claims[] = {
    {"", NULL, FALSE},
    {"+A1", "for-A-aa-5-e-1=A1", FALSE},
    {BY_OURS, NULL, FALSE},
    {"+A1 for-A-aa-7-e-9=A1", "for-A-aa-5-e-10=A1", TRUE},
    {BY_OURS " " BY_OTHER, "for-A-aa-5-e-3=A1", TRUE},
    {BY_OTHER, NULL, FALSE},
    {BY_OTHER " fail-B2-aa", "for-A-aa-5-e-3=B2", FALSE},
};

START_TEST(a_builder_claims_what_is_not_the_last_word)
{
    g_autoptr(ImgMap) tags = tags_from(claims[_i].tags);
    g_autoptr(ImgLedger) ledger = ledger_of(tags);
    ImgRun run = runner();
    g_autoptr(GPtrArray) moves = img_claims_make(ledger, &run);
    const ImgTagMove *move = img_at(moves, 0);
    g_autofree char *made = move ? g_strconcat(move->tag, "=", move->digest, NULL) : NULL;
    assert_words(made, claims[_i].claim);
    ck_assert_int_eq(img_claims_are_behind(ledger, &run), claims[_i].is_behind);
}
END_TEST

void add_claim_tests(TCase *tests)
{
    add_rows(tests, a_runner_is_given_the_passed_build_of_its_source, choices);
    add_rows(tests, a_builder_claims_what_is_not_the_last_word, claims);
}
