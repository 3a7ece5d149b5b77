#include "pipeline/execute.h"

#include "core/text.h"
#include "ledger/promote.h"
#include "pipeline/join.h"
#include "pipeline/settle.h"
#include "spec/lineage.h"

static void prove_member(gsize index, void *data)
{
    const ImgJob *job = data;
    const ImgPlan *member = job->plan->members->pdata[index];
    if (member->is_chosen)
        job->result->members->pdata[index] =
            img_execute_plan(job->hosts, job->task, job->inputs, member, job->options, job->shared);
}

static gboolean prove_members(ImgJob *job, GError **error)
{
    guint count = job->plan->members->len;
    job->result->members = img_array_new(img_build_result_free);
    g_ptr_array_set_size(job->result->members, (gint)count);
    img_parallel(count, count, prove_member, job);
    return img_join_members(job, error);
}

/* Only a build that is there shows whether it has what a rollback left behind. */
static gboolean notice_hold(ImgJob *job, GError **error)
{
    const char *id = job->result->artifact->build;
    ImgSurvey survey = img_promoter_survey(&job->promoter);
    if (!img_survey_build(&survey, id, error))
        return FALSE;
    const ImgBuild *own = img_ledger_build(survey.published->ledger, id);
    job->result->is_held = own && own->held;
    if (job->result->is_held)
        img_text_assign(&job->result->held, id);
    return TRUE;
}

static gboolean prove(ImgJob *job, GError **error)
{
    const ImgPlan *plan = job->plan;
    ImgBuildResult *result = job->result;
    if (!img_task_check(job->task, error))
        return FALSE;
    result->is_held = img_decision_is_held(&plan->decision);
    if (result->is_held)
        return TRUE;
    if (!(plan->members ? prove_members(job, error) : img_job_prove(job, error)))
        return FALSE;
    gboolean had_work = plan->decision.action != IMG_ACTION_NONE;
    result->has_passed = !plan->members && (!had_work || img_job_has_passed(job));
    if (plan->published && !plan->members && had_work && !notice_hold(job, error))
        return FALSE;
    if (plan->published && !plan->run.is_member && !result->is_held &&
        result->verdict == IMG_VERDICT_PASSED_WITHOUT_GPU && !img_job_has_passed(job))
        img_task_say(job->task, IMG_EVENT_NOTE,
                     "it stays a candidate until the same command runs where there is a GPU; `gpu: "
                     "off` promotes without one");
    return TRUE;
}

static gboolean is_parent_outranked(const ImgPlan *plan)
{
    const ImgPlan *first = plan->members ? plan->members->pdata[0] : plan;
    return first->target.parent_is_outranked;
}

static gboolean has_failed_build(const ImgJob *job)
{
    img_foreach (const ImgBuild *, build, job->promoter.published->ledger->builds) {
        if (img_build_has_failed(build, &job->promoter.run))
            return TRUE;
    }
    return FALSE;
}

/* They go back with it whether or not this run was asked about them. */
static void settle_descendants(const ImgJob *job)
{
    g_autoptr(ImgList) names =
        img_lineage_descendants(job->hosts->workspace->catalog, job->plan->spec->name);
    img_list_each (names, name)
        img_settle_descendant(job, name);
}

ImgBuildResult *img_execute_plan(ImgHosts *hosts, ImgTask *parent, const ImgPlanInputs *inputs,
                                 const ImgPlan *plan, const ImgBuildOptions *options,
                                 const ImgMap *shared)
{
    ImgBuildResult *result = img_build_result_new(plan);
    result->options = *options;
    if (plan->error) {
        result->error = g_error_copy(plan->error);
        return result;
    }

    g_autoptr(ImgTask) task =
        img_task_child(parent, plan->members ? plan->spec->name : plan->spec->title, 0);
    g_autoptr(ImgPublished) published =
        plan->published ? img_published_copy(plan->published) : NULL;
    ImgJob job = {hosts,
                  task,
                  inputs,
                  plan,
                  options,
                  shared,
                  {hosts, task, plan, published, plan->run, .problems = result->problems},
                  result};
    ImgRun *run = &job.promoter.run;
    run->with_latest = !options->no_promote && !run->at_revision && !is_parent_outranked(plan);
    prove(&job, &result->error);
    if (published)
        img_settle(&job);
    if (published && !run->is_member && run->with_latest && result->error &&
        has_failed_build(&job) && img_task_check(task, NULL))
        settle_descendants(&job);
    if (result->error)
        img_task_say(task, IMG_EVENT_OUTPUT, "%s", result->error->message);

    result->is_outranked =
        is_parent_outranked(plan) || (published && img_ledger_yields_to(published->ledger, run));
    const ImgPromo *promo = published ? img_ledger_last_promo(published->ledger, NULL) : NULL;
    result->promo_stamp = g_strdup(promo ? promo->stamp : NULL);
    result->promoted = job.promoter.promoted;
    result->run = job.promoter.run;
    img_task_say(task, IMG_EVENT_DONE, "%s",
                 result->error ? "stopped"
                               : img_text_or(img_verdict_name(result->verdict), plan->reason));
    return result;
}
