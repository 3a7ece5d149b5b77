#include "publish/settle.h"

#include "core/text.h"
#include "ledger/promote.h"
#include "publish/follow.h"
#include "publish/index.h"
#include "publish/owed.h"
#include "publish/retest.h"

enum { RETEST_LIMIT = 10 };

/* Where no build of the present key takes its place. A run that had no failure of its own reports
 * what is found. */
static gboolean test_latest(const ImgPromoter *promoter, GError **error)
{
    const ImgPublisher *publisher = &promoter->publisher;
    const ImgLedger *ledger = publisher->published->ledger;
    const ImgRun *run = &publisher->run;
    const ImgBuild *latest = img_ledger_latest(ledger);
    if (!latest || latest->held || img_build_has_failed(latest, run) ||
        img_ledger_has_successor(ledger, run) || img_ledger_yields_to(ledger, run))
        return TRUE;
    ImgPromotion *promotion = promoter->promotion;
    if (!promoter->has_log)
        promotion->log =
            img_hosts_start_log(publisher->hosts, publisher->task, publisher->spec->name);
    g_auto(ImgRetest) found = img_retest_build(publisher, promoter->plan, latest);
    gboolean has_failed = found.verdict == IMG_VERDICT_FAILED;
    if (found.error && !has_failed)
        return img_pass_on(error, found.error);
    if (promotion->error || (!has_failed && promotion->verdict != IMG_VERDICT_NONE))
        return TRUE;
    promotion->verdict = found.verdict;
    promotion->proof = g_steal_pointer(&found.proof);
    promotion->error = g_steal_pointer(&found.error);
    g_prefix_error(&promotion->error, "the build that latest named, %s: ", latest->id);
    return TRUE;
}

/* Tests earlier builds, newest first, until `latest` has one to go back to. */
static gboolean find_fallback(const ImgPromoter *promoter, GError **error)
{
    ImgSurvey survey = img_publisher_survey(&promoter->publisher);
    const ImgLedger *ledger = survey.published->ledger;
    for (int tested = 0; tested < RETEST_LIMIT;) {
        const ImgBuild *build = img_ledger_to_retest(ledger, survey.run);
        if (!build)
            break;
        if (!img_survey_build(&survey, build->id, error))
            return FALSE;
        if (img_ledger_to_retest(ledger, survey.run) != build)
            continue;
        img_task_say(survey.task, IMG_EVENT_NOTE,
                     "latest fails its checks; trying the earlier build %s", build->id);
        g_auto(ImgRetest) found = img_retest_build(&promoter->publisher, promoter->plan, build);
        if (found.error && found.verdict != IMG_VERDICT_FAILED)
            return img_pass_on(error, found.error);
        tested++;
    }
    return TRUE;
}

/* A candidate that has passed the present checks is on its way, and they may be written for it. */
static gboolean check_latest(ImgPromoter *promoter, GError **error)
{
    const ImgPromotion *promotion = promoter->promotion;
    const ImgRun *run = &promoter->publisher.run;
    const ImgBuild *latest = img_ledger_latest(promoter->publisher.published->ledger);
    gboolean may_be_untested =
        promotion->error ||
        (promotion->is_held && promoter->plan->decision.action != IMG_ACTION_NONE);
    if (!run->with_latest || (!may_be_untested && !img_build_has_failed(latest, run)))
        return TRUE;
    if (!img_promoter_look(promoter, error))
        return FALSE;
    if (may_be_untested && !test_latest(promoter, error))
        return FALSE;
    return find_fallback(promoter, error);
}

/* A revert takes effect even if the refresh of its image fails. */
static gboolean move_tags(ImgPromoter *promoter, GError **error)
{
    if (!img_promoter_promote(promoter, error))
        return FALSE;
    ImgSurvey survey = img_publisher_survey(&promoter->publisher);
    if (!survey.run->with_latest || (promoter->promotion->error && !promoter->promotion->promoted))
        return TRUE;
    return img_follow_latest(&survey, img_publisher_tags(&promoter->publisher), error);
}

static void take_step(ImgPromoter *promoter, gboolean (*step)(ImgPromoter *, GError **),
                      const char *trouble)
{
    GError *cause = NULL;
    step(promoter, &cause);
    img_publisher_add_trouble(&promoter->publisher, cause, trouble, &promoter->promotion->error);
}

static void describe_state(const ImgPublisher *publisher, ImgPromotion *promotion)
{
    const ImgLedger *ledger = publisher->published->ledger;
    const ImgRun *run = &publisher->run;
    const ImgBuild *held = img_ledger_held(ledger, run->key);
    if (!promotion->is_held || !promotion->held)
        img_text_assign(&promotion->held, held ? held->id : NULL);
    const ImgBuild *own =
        promotion->artifact ? img_ledger_build(ledger, promotion->artifact->build) : NULL;
    promotion->is_candidate =
        own && !own->held && !promotion->error && !img_list_has(own->passed, run->checks);
    promotion->latest = g_strdup(img_ledger_digest(ledger, IMG_LATEST));
    if (!promotion->is_held)
        return;

    /* Scripts pull what a result names, so that is never a held build. */
    const ImgBuild *stand_in = img_ledger_stand_in(ledger, run);
    g_clear_pointer(&promotion->artifact, img_artifact_free);
    if (stand_in && stand_in->digest)
        promotion->artifact = img_artifact_new(publisher->published, stand_in);
}

/* Says so if consumers do not get what the catalog describes. */
static void tell_state(const ImgPublisher *publisher, ImgPromotion *promotion)
{
    const ImgLedger *ledger = publisher->published->ledger;
    const ImgRun *run = &publisher->run;
    const ImgBuild *latest = img_ledger_latest(ledger),
                   *held = img_ledger_build(ledger, promotion->held);
    const char *name = latest ? latest->id : "another image";
    if (held && held->repeats)
        img_publisher_warn(publisher,
                           "the build %s is held, since it has %s; latest names %s, and --rebuild "
                           "publishes it all the same",
                           held->id, held->repeats, name);
    else if (promotion->held)
        img_publisher_warn(publisher, "a rollback holds the build %s; latest names %s",
                           promotion->held, name);

    const ImgBuild *newest = img_ledger_newest(ledger, run->key);
    if (latest && (latest->held || img_build_has_failed(latest, run))) {
        g_autofree char *flaw =
            g_strdup_printf("latest still names the build %s, which %s", name,
                            latest->held ? "is rolled back" : "fails its checks");
        if (promotion->is_held && !promotion->error)
            promotion->error = g_error_new_literal(IMG_ERROR, IMG_ERROR_FAILED, flaw);
        img_publisher_warn(publisher, "%s", flaw);
    } else if (latest && img_build_has_failed(newest, run)) {
        img_publisher_warn(publisher, "the build %s fails its checks; latest names the earlier %s",
                           newest->id, name);
    }
}

void img_settle(ImgPromoter *promoter)
{
    const ImgPublisher *publisher = &promoter->publisher;
    ImgPromotion *promotion = promoter->promotion;
    gboolean has_failed = img_owed_has_failed(promotion->verdict, promotion->error);
    if (has_failed && img_plan_has_index(promoter->plan))
        take_step(promoter, img_index_blame, "its index could not be marked");
    if (has_failed || !promotion->error) {
        take_step(promoter, check_latest, "earlier builds could not be tested");
        take_step(promoter, move_tags, "its tags could not be put right");
    }
    if (!img_task_check(publisher->task, NULL))
        return;
    img_owed_settle(publisher, has_failed, &promotion->error);
    describe_state(publisher, promotion);
    tell_state(publisher, promotion);
}
