#include "publish/publish.h"

#include "core/text.h"
#include "ledger/promote.h"
#include "plan/decide.h"
#include "publish/follow.h"
#include "publish/index.h"
#include "publish/owed.h"
#include "publish/promote.h"
#include "publish/retest.h"
#include "spec/lineage.h"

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

/* Holds what `latest` names to the present checks, moves the tags, writes the marks that are owed
 * and completes the promotion. That has its error already if the image's own work failed. */
static void settle(ImgPromoter *promoter)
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

/* It starts from copies of @published and @run. */
static ImgPromoter start(ImgHosts *hosts, ImgTask *task, const ImgPlan *plan,
                         const ImgPublished *published, const ImgRun *run)
{
    ImgPromotion *promotion =
        img_new(ImgPromotion, .held = g_strdup(plan->held ? plan->held->id : NULL),
                .problems = img_problems_copy(plan->problems), .warnings = img_list_new());
    ImgPublisher publisher = {
        hosts, task, plan->spec, img_published_copy(published), *run, promotion->warnings};
    return (ImgPromoter){publisher, plan, .promotion = promotion};
}

static ImgPromotion *finish(const ImgPromoter *promoter)
{
    ImgPromotion *promotion = promoter->promotion;
    g_autoptr(ImgPublished) published = promoter->publisher.published;
    promotion->run = promoter->publisher.run;
    if (!published)
        return promotion;
    const ImgParent *parent = ((const ImgTarget *)promoter->plan->targets->pdata[0])->parent;
    promotion->is_outranked = (parent && parent->is_outranked) ||
                              img_ledger_yields_to(published->ledger, &promotion->run);
    const ImgPromo *promo = img_ledger_last_promo(published->ledger, NULL);
    promotion->promo_stamp = g_strdup(promo ? promo->stamp : NULL);
    return promotion;
}

/* The error has the code of the worst of theirs, and the words of all. */
static void read_records(ImgPromotion *promotion, const GPtrArray *records)
{
    g_autoptr(ImgList) messages = img_list_new();
    const GError *worst = NULL;
    img_foreach (const ImgRecord *, record, records) {
        if (!record)
            continue;
        promotion->verdict = MAX(promotion->verdict, record->verdict);
        if (record->is_held)
            img_text_assign(&promotion->held, record->held);
        if (!record->error)
            continue;
        g_ptr_array_add(messages, img_target_tell(record->target, record->error->message));
        ImgStatus so_far = img_error_status(worst);
        if (img_status_combine(so_far, img_error_status(record->error)) != so_far)
            worst = record->error;
    }
    if (!worst)
        return;
    if (records->len > 1 && promotion->verdict != IMG_VERDICT_FAILED)
        promotion->verdict = IMG_VERDICT_NONE;
    g_autofree char *message = img_list_join(messages, "\n");
    promotion->error = g_error_new_literal(worst->domain, worst->code, message);
}

/* Finds the image or the index that the records come to. */
static gboolean find_artifact(ImgPromoter *promoter, GError **error)
{
    ImgPromotion *promotion = promoter->promotion;
    const ImgPublisher *publisher = &promoter->publisher;
    if (img_decision_is_held(&promoter->plan->decision)) {
        promotion->is_held = TRUE;
        return img_task_check(publisher->task, error);
    }
    if (img_plan_has_index(promoter->plan) && !img_index_publish(promoter, error))
        return FALSE;
    if (!promotion->is_held && promotion->verdict == IMG_VERDICT_PASSED_WITHOUT_GPU &&
        publisher->hosts->gpu_policy != IMG_GPU_OFF &&
        !img_hosts_leave_gpu(publisher->hosts, promoter->plan->spec))
        img_task_say(publisher->task, IMG_EVENT_NOTE,
                     "it stays a candidate until the same command runs where there is a GPU; `gpu: "
                     "off` promotes without one");
    return TRUE;
}

static void follow_ancestor(ImgPromoter *promoter)
{
    ImgPublisher *publisher = &promoter->publisher;
    ImgPromotion *promotion = promoter->promotion;
    ImgSurvey survey = img_publisher_survey(publisher);
    if (!img_survey_recent(&survey, &promotion->error))
        return;
    const ImgLedger *ledger = publisher->published->ledger;
    const ImgBuild *latest = img_ledger_latest(ledger);
    if (!img_build_has_failed(latest, &publisher->run)) {
        img_owed_tell_of_bad_builds(publisher, &promotion->error);
        return;
    }
    g_strlcpy(publisher->run.key, latest->key, sizeof publisher->run.key);
    img_decide_outrank_future(&publisher->run, ledger, publisher->spec, promotion->problems);
    settle(promoter);
}

/* Takes the descendant @name off those builds of the @ancestor's image that fail. */
static void settle_descendant(const ImgPublisher *ancestor, const ImgPlanInputs *inputs,
                              const char *name)
{
    g_autoptr(ImgTask) task = img_task_child(ancestor->task, name, 0);
    g_autoptr(ImgPlan) plan = img_plan_of_published(ancestor->hosts, task, inputs, name);
    ImgPromoter promoter = start(ancestor->hosts, task, plan, plan->published, &plan->run);
    promoter.publisher.run.with_latest = TRUE;
    if (img_error_pass_copy(plan->error, &promoter.promotion->error))
        follow_ancestor(&promoter);
    g_autoptr(ImgPromotion) promotion = finish(&promoter);
    img_task_say(task, IMG_EVENT_DONE, "%s",
                 promotion->promoted ? "gone back with its parent" : "left as it is");
    img_list_each (promotion->warnings, warning)
        img_list_addf(ancestor->warnings, "%s, which is built on it: %s", name, warning);
    if (promotion->error)
        img_publisher_warn(ancestor, "%s, which is built on it, could not go back with it: %s",
                           name, promotion->error->message);
}

/* They go back with it whether or not this run was asked about them. */
static void settle_descendants(const ImgPublisher *publisher, const ImgPlanInputs *inputs)
{
    gboolean has_failed_build = FALSE;
    img_foreach (const ImgBuild *, build, publisher->published->ledger->builds)
        has_failed_build |= img_build_has_failed(build, &publisher->run);
    if (!has_failed_build || !img_task_check(publisher->task, NULL))
        return;
    g_autoptr(ImgList) names =
        img_lineage_descendants(inputs->workspace->catalog, publisher->spec->name);
    img_list_each (names, name)
        settle_descendant(publisher, inputs, name);
}

ImgPromotion *img_publish(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const ImgPlan *plan, const GPtrArray *records, gboolean with_latest)
{
    const ImgRecord *only = img_plan_has_index(plan) ? NULL : records->pdata[0];
    const ImgPublished *published = only ? only->published : plan->published;
    ImgPromoter promoter =
        start(hosts, task, plan, plan->error ? NULL : published, only ? &only->run : &plan->run);
    promoter.publisher.run.with_latest = with_latest;
    promoter.records = records;
    img_foreach (const ImgRecord *, record, records)
        promoter.has_log |= record && record->log && (only || record->error);
    promoter.plan_stands =
        plan->decision.action == IMG_ACTION_NONE && img_count(inputs->platforms) == 0;

    ImgPromotion *promotion = promoter.promotion;
    read_records(promotion, records);
    if (only) {
        promotion->artifact = img_artifact_copy(only->artifact);
        promotion->is_held = only->is_held;
    }
    if (!img_error_pass_copy(plan->error, &promotion->error) || !published)
        return finish(&promoter);
    if (!promotion->error)
        find_artifact(&promoter, &promotion->error);
    settle(&promoter);
    if (promotion->error && with_latest)
        settle_descendants(&promoter.publisher, inputs);
    return finish(&promoter);
}

void img_promotion_free(ImgPromotion *promotion)
{

    img_proof_unref(promotion->proof);
    img_artifact_free(promotion->artifact);
    g_free(promotion->latest);
    g_free(promotion->promo_stamp);
    g_free(promotion->held);
    img_array_free(promotion->problems);
    img_array_free(promotion->warnings);
    g_free(promotion->log);
    g_clear_error(&promotion->error);
    g_free(promotion);
}
