#include "pipeline/execute.h"

#include "core/text.h"
#include "ledger/promote.h"
#include "pipeline/follow.h"
#include "pipeline/job.h"
#include "pipeline/join.h"

enum { RETEST_LIMIT = 10 };

/* Puts an earlier build through the present checks. What is found in it says nothing of the present
 * key, so it has a run and a result of its own. */
static gboolean retest(const ImgJob *job, const ImgBuild *build, GError **error)
{
    g_autoptr(ImgBuildResult) result = img_build_result_new(job->plan);
    result->artifact = img_artifact_new(job->promoter.published, build);
    ImgJob own = *job;
    own.result = result;
    img_task_say(job->task, IMG_EVENT_NOTE, "latest fails its checks; trying the earlier build %s",
                 build->id);
    g_autoptr(GError) cause = NULL;
    gboolean passed =
        job->plan->members ? img_join_retest(&own, &cause) : img_job_test_published(&own, &cause);
    if (passed || result->verdict == IMG_VERDICT_FAILED)
        return TRUE;
    return img_pass_on(error, cause);
}

/* Tests earlier builds, newest first, until `latest` has one to go back to. */
static gboolean find_fallback(ImgJob *job, GError **error)
{
    ImgPromoter *promoter = &job->promoter;
    if (!img_promoter_look(promoter, error))
        return FALSE;
    const ImgLedger *ledger = promoter->published->ledger;
    ImgSurvey survey = img_promoter_survey(promoter);
    for (int tried = 0; tried < RETEST_LIMIT; tried++) {
        const ImgBuild *build = img_ledger_to_retest(ledger, &promoter->run);
        if (!build)
            break;
        if (!img_survey_build(&survey, build->id, error))
            return FALSE;
        if (img_ledger_to_retest(ledger, &promoter->run) == build && !retest(job, build, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean move_tags(ImgJob *job, GError **error)
{
    if (!job->promoter.run.with_latest)
        return TRUE;
    ImgSurvey survey = img_promoter_survey(&job->promoter);
    return img_follow_latest(
        &survey, img_catalog_tags(job->session->workspace->catalog, job->plan->spec->name), error);
}

/* A revert takes effect even if the refresh of its image fails. */
static void settle_after_failure(ImgJob *job)
{
    g_autoptr(GError) cause = NULL;
    if (job->plan->members && !img_join_blame(job, &cause))
        img_job_warn(job, "its index could not be marked: %s", cause->message);
    g_clear_error(&cause);
    if (job->promoter.run.with_latest && !find_fallback(job, &cause))
        img_job_warn(job, "earlier builds could not be tested: %s", cause->message);
    g_clear_error(&cause);
    if (!img_promoter_promote(&job->promoter, &cause) ||
        (job->promoter.promoted && !move_tags(job, &cause)))
        img_job_warn(job, "its tags could not be put right: %s", cause->message);
}

/* Says so if consumers do not get what the catalog describes. */
static void tell_state(const ImgJob *job)
{
    const ImgLedger *ledger = job->promoter.published->ledger;
    const ImgRun *run = &job->promoter.run;
    const ImgBuild *latest = img_ledger_latest(ledger), *held = img_ledger_held(ledger, run->key);
    const char *name = latest ? latest->id : "another image";
    img_text_assign(&job->result->held, held ? held->id : NULL);
    const ImgArtifact *artifact = job->result->artifact;
    const ImgBuild *own = artifact ? img_ledger_build(ledger, artifact->build) : NULL;
    job->result->is_candidate =
        own && !own->held && !job->result->error && !img_list_has(own->passed, run->checks);
    job->result->latest = g_strdup(img_ledger_digest(ledger, IMG_LATEST));
    if (held)
        img_job_warn(job, "a rollback holds the build %s; latest names %s", held->id, name);

    const ImgBuild *newest = img_ledger_newest(ledger, run->key);
    if (img_build_has_failed(latest, run))
        img_job_warn(job, "latest still names the build %s, which fails its checks", name);
    else if (latest && img_build_has_failed(newest, run))
        img_job_warn(job, "the build %s fails its checks; latest names the earlier %s", newest->id,
                     name);
}

static void prove_member(gsize index, void *data)
{
    const ImgJob *job = data;
    const ImgPlan *member = job->plan->members->pdata[index];
    if (img_session_takes(job->session, member->spec))
        job->result->members->pdata[index] =
            img_execute_plan(job->session, job->task, member, job->options, job->shared);
}

static gboolean prove_members(ImgJob *job, GError **error)
{
    guint count = job->plan->members->len;
    job->result->members = img_array_new(img_build_result_free);
    g_ptr_array_set_size(job->result->members, (gint)count);
    if (job->plan->decision.reason == IMG_REASON_HELD) {
        job->result->artifact = img_artifact_new(job->plan->published, job->plan->decision.build);
        return TRUE;
    }
    img_parallel(count, count, prove_member, job);
    return img_join_members(job, error);
}

static gboolean carry_out(ImgJob *job, GError **error)
{
    const ImgPlan *plan = job->plan;
    if (!img_task_check(job->task, error))
        return FALSE;
    gboolean done = plan->members ? prove_members(job, error) : img_job_prove(job, error);
    job->result->has_passed = done && !plan->members &&
                              (plan->decision.action == IMG_ACTION_NONE || img_job_has_passed(job));
    if (!plan->published || plan->run.is_member)
        return done;
    if (!done) {
        if (img_error_status(*error) == IMG_STATUS_FAILED)
            settle_after_failure(job);
        return FALSE;
    }

    if (job->result->verdict == IMG_VERDICT_PASSED_WITHOUT_GPU && !img_job_has_passed(job))
        img_task_say(job->task, IMG_EVENT_NOTE,
                     "it stays a candidate until the same command runs where there is a GPU; `gpu: "
                     "off` promotes without one");
    return img_promoter_promote(&job->promoter, error) && move_tags(job, error);
}

ImgBuildResult *img_execute_plan(ImgSession *session, ImgTask *parent, const ImgPlan *plan,
                                 const ImgBuildOptions *options, const ImgMap *shared)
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
    ImgJob job = {
        session, task,   plan,
        options, shared, {session, task, plan, published, plan->run, .problems = result->problems},
        result};
    job.promoter.run.with_latest = !options->no_promote && !session->options.at_revision;
    if (!carry_out(&job, &result->error))
        img_task_say(task, IMG_EVENT_OUTPUT, "%s", result->error->message);
    if (published && !plan->run.is_member && img_task_check(task, NULL))
        tell_state(&job);

    const ImgPromo *promo = published ? img_ledger_last_promo(published->ledger, NULL) : NULL;
    result->promo_stamp = g_strdup(promo ? promo->stamp : NULL);
    result->promoted = job.promoter.promoted;
    result->run = job.promoter.run;
    img_task_say(task, IMG_EVENT_DONE, "%s",
                 result->error ? "stopped"
                               : img_text_or(img_verdict_name(result->verdict), plan->reason));
    return result;
}
