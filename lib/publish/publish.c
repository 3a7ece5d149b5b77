#include "publish/publish.h"

#include "core/text.h"
#include "ledger/promote.h"
#include "plan/decide.h"
#include "publish/index.h"
#include "publish/owed.h"
#include "publish/settle.h"
#include "spec/lineage.h"

/* It starts from copies of @published and @run. */
static ImgPromoter start(ImgHosts *hosts, ImgTask *task, const ImgPlan *plan,
                         const ImgPublished *published, const ImgRun *run)
{
    ImgPromotion *promotion = g_new0(ImgPromotion, 1);
    promotion->held = g_strdup(plan->held ? plan->held->id : NULL);
    promotion->problems = img_problems_copy(plan->problems);
    promotion->warnings = img_list_new();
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
        publisher->hosts->gpu_policy != IMG_GPU_OFF)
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
    img_settle(promoter);
}

/* Takes the descendant @name off those builds of the @ancestor's image that fail. */
static void settle_descendant(const ImgPublisher *ancestor, const ImgPlanInputs *inputs,
                              const char *name)
{
    g_autoptr(ImgTask) task = img_task_child(ancestor->task, name, 0);
    g_autoptr(ImgPlan) plan = img_plan_of_published(ancestor->hosts, task, inputs, name);
    ImgPromoter promoter = start(ancestor->hosts, task, plan, plan->published, &plan->run);
    promoter.publisher.run.with_latest = TRUE;
    if (img_plan_accept(plan, &promoter.promotion->error))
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
                          const ImgPlan *plan, const GPtrArray *records, ImgPublishOptions options)
{
    const ImgRecord *only = img_plan_has_index(plan) ? NULL : records->pdata[0];
    const ImgPublished *published = only ? only->published : plan->published;
    ImgPromoter promoter =
        start(hosts, task, plan, plan->error ? NULL : published, only ? &only->run : &plan->run);
    promoter.publisher.run.with_latest = options.with_latest;
    promoter.records = records;
    promoter.has_log = options.has_log;
    promoter.plan_stands =
        plan->decision.action == IMG_ACTION_NONE && img_count(inputs->platforms) == 0;

    ImgPromotion *promotion = promoter.promotion;
    read_records(promotion, records);
    if (only) {
        promotion->artifact = img_artifact_copy(only->artifact);
        promotion->is_held = only->is_held;
    }
    if (!img_plan_accept(plan, &promotion->error) || !published)
        return finish(&promoter);
    if (!promotion->error)
        find_artifact(&promoter, &promotion->error);
    img_settle(&promoter);
    if (promotion->error && options.with_latest)
        settle_descendants(&promoter.publisher, inputs);
    return finish(&promoter);
}

void img_promotion_free(ImgPromotion *promotion)
{
    if (!promotion)
        return;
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
