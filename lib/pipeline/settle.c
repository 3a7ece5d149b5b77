#include "pipeline/settle.h"

#include "core/text.h"
#include "ledger/claim.h"
#include "ledger/promote.h"
#include "pipeline/action.h"
#include "pipeline/follow.h"
#include "pipeline/join.h"
#include "pipeline/publish.h"
#include "pipeline/withdraw.h"

enum { RETEST_LIMIT = 10 };

static const ImgLedger *ledger_of(const ImgJob *job)
{
    return job->promoter.published->ledger;
}

/* Puts an earlier build through the present checks. What is found in it says nothing of the present
 * key, so it has a run and a result of its own. The caller owns that. */
static ImgBuildResult *retest(const ImgJob *job, const ImgBuild *build)
{
    ImgJob own = *job;
    own.result = img_build_result_new(job->plan);
    own.result->artifact = img_artifact_new(job->promoter.published, build);
    (job->plan->members ? img_join_retest : img_job_retest)(&own, build, &own.result->error);
    return own.result;
}

/* Where no build of the present key takes its place. A run that had no failure of its own reports
 * what is found. */
static gboolean test_latest(ImgJob *job, GError **error)
{
    const ImgRun *run = &job->promoter.run;
    const ImgBuild *latest = img_ledger_latest(ledger_of(job));
    if (!latest || latest->held || img_build_has_failed(latest, run) ||
        img_ledger_has_successor(ledger_of(job), run) || img_ledger_yields_to(ledger_of(job), run))
        return TRUE;
    ImgBuildResult *result = job->result;
    if (!result->log)
        result->log = img_hosts_start_log(job->hosts, job->task, job->plan->spec->title);
    g_autoptr(ImgBuildResult) found = retest(job, latest);
    gboolean has_failed = found->verdict == IMG_VERDICT_FAILED;
    if (found->error && !has_failed)
        return img_pass_on(error, found->error);
    if (result->error || (!has_failed && result->verdict != IMG_VERDICT_NONE))
        return TRUE;
    result->verdict = found->verdict;
    g_ptr_array_extend_and_steal(result->outcomes, g_steal_pointer(&found->outcomes));
    result->error = g_steal_pointer(&found->error);
    g_prefix_error(&result->error, "the build that latest named, %s: ", latest->id);
    return TRUE;
}

/* Tests earlier builds, newest first, until `latest` has one to go back to. */
static gboolean find_fallback(ImgJob *job, GError **error)
{
    const ImgRun *run = &job->promoter.run;
    ImgSurvey survey = img_promoter_survey(&job->promoter);
    for (int tested = 0; tested < RETEST_LIMIT;) {
        const ImgBuild *build = img_ledger_to_retest(ledger_of(job), run);
        if (!build)
            break;
        if (!img_survey_build(&survey, build->id, error))
            return FALSE;
        if (img_ledger_to_retest(ledger_of(job), run) != build)
            continue;
        img_task_say(job->task, IMG_EVENT_NOTE,
                     "latest fails its checks; trying the earlier build %s", build->id);
        g_autoptr(ImgBuildResult) found = retest(job, build);
        if (found->error && found->verdict != IMG_VERDICT_FAILED)
            return img_pass_on(error, found->error);
        tested++;
    }
    return TRUE;
}

/* A candidate that has passed the present checks is on its way, and they may be written for it. */
static gboolean check_latest(ImgJob *job, GError **error)
{
    const ImgRun *run = &job->promoter.run;
    gboolean may_be_untested =
        job->result->error ||
        (job->result->is_held && job->plan->decision.action != IMG_ACTION_NONE);
    if (!run->with_latest ||
        (!may_be_untested && !img_build_has_failed(img_ledger_latest(ledger_of(job)), run)))
        return TRUE;
    if (!img_promoter_look(&job->promoter, error))
        return FALSE;
    if (may_be_untested && !test_latest(job, error))
        return FALSE;
    return find_fallback(job, error);
}

/* A revert takes effect even if the refresh of its image fails. */
static gboolean move_tags(ImgJob *job, GError **error)
{
    if (!img_promoter_promote(&job->promoter, error))
        return FALSE;
    if (!job->promoter.run.with_latest || (job->result->error && !job->promoter.promoted))
        return TRUE;
    ImgSurvey survey = img_promoter_survey(&job->promoter);
    return img_follow_latest(
        &survey, img_catalog_tags(job->hosts->workspace->catalog, job->plan->spec->name), error);
}

/* Its trouble is the job's error, or a warning beside the one that the job has. */
static void take_step(ImgJob *job, gboolean (*step)(ImgJob *, GError **), const char *trouble)
{
    g_autoptr(GError) cause = NULL;
    if (step(job, &cause))
        return;
    if (job->result->error)
        img_job_warn(job, "%s: %s", trouble, cause->message);
    else
        job->result->error = g_steal_pointer(&cause);
}

static gboolean fails_with_parent(const ImgBuild *build)
{
    return build && build->footing == IMG_FOOTING_FAILED;
}

/* A child that has nowhere to go keeps its tags as they are: the parent's tell of the failure. */
static gboolean write_owed(ImgJob *job, GError **error)
{
    ImgPublished *published = job->promoter.published;
    gboolean is_stuck = fails_with_parent(img_ledger_latest(published->ledger));
    img_foreach (const ImgTagMove *, move, published->owed) {
        if (is_stuck && fails_with_parent(img_ledger_build_at(published->ledger, move->digest)))
            continue;
        if (!img_publish_move(job->task, published, move, move->digest, error))
            return FALSE;
    }
    return TRUE;
}

/* Unless this is done, consumers cannot tell that a build is bad. So it outweighs the job's error.
 */
static void record(ImgJob *job)
{
    GError *cause = NULL, *other = NULL;
    img_withdraw_failed(job, &cause);
    write_owed(job, &other);
    img_error_keep_first(&cause, other);
    if (!cause)
        return;
    GError **error = &job->result->error;
    img_error_blame_host(cause);
    g_prefix_error(
        &cause, "%s%sa bad build could not be marked as that, so consumers may still be given it: ",
        *error ? (*error)->message : "", *error ? "\n" : "");
    g_clear_error(error);
    *error = cause;
}

/* Tells runners of other releases what their checkout meant to this one. */
static gboolean leave_claim(ImgJob *job, GError **error)
{
    ImgSurvey survey = img_promoter_survey(&job->promoter);
    g_autoptr(GPtrArray) moves = img_claims_make(ledger_of(job), &job->promoter.run);
    img_foreach (const ImgTagMove *, move, moves) {
        if (!move->digest && !img_survey_tag(&survey, move->source, error))
            return FALSE;
        g_autofree char *digest = g_strdup(img_ledger_digest(ledger_of(job), move->source));
        if (digest && !img_publish_move(job->task, job->promoter.published, move, digest, error))
            return FALSE;
    }
    return TRUE;
}

static void tell_hold(const ImgJob *job, const char *latest)
{
    const ImgBuild *held = img_ledger_build(ledger_of(job), job->result->held);
    if (held && held->repeats)
        img_job_warn(job,
                     "the build %s is held, since it has %s; latest names %s, and --rebuild "
                     "publishes it all the same",
                     held->id, held->repeats, latest);
    else if (job->result->held)
        img_job_warn(job, "a rollback holds the build %s; latest names %s", job->result->held,
                     latest);
}

/* Says so if consumers do not get what the catalog describes. */
static void tell_state(const ImgJob *job)
{
    ImgBuildResult *result = job->result;
    const ImgLedger *ledger = ledger_of(job);
    const ImgRun *run = &job->promoter.run;
    const ImgBuild *latest = img_ledger_latest(ledger), *held = img_ledger_held(ledger, run->key);
    const char *name = latest ? latest->id : "another image";
    if (!result->is_held || !result->held)
        img_text_assign(&result->held, held ? held->id : NULL);
    const ImgBuild *own =
        result->artifact ? img_ledger_build(ledger, result->artifact->build) : NULL;
    result->is_candidate =
        own && !own->held && !result->error && !img_list_has(own->passed, run->checks);
    result->latest = g_strdup(img_ledger_digest(ledger, IMG_LATEST));
    tell_hold(job, name);

    const ImgBuild *newest = img_ledger_newest(ledger, run->key);
    gboolean is_bad = latest && (latest->held || img_build_has_failed(latest, run));
    g_autofree char *flaw =
        is_bad ? g_strdup_printf("latest still names the build %s, which %s", name,
                                 latest->held ? "is rolled back" : "fails its checks")
               : NULL;
    if (flaw && result->is_held && !result->error)
        result->error = g_error_new_literal(IMG_ERROR, IMG_ERROR_FAILED, flaw);
    if (flaw)
        img_job_warn(job, "%s", flaw);
    else if (latest && img_build_has_failed(newest, run))
        img_job_warn(job, "the build %s fails its checks; latest names the earlier %s", newest->id,
                     name);
}

/* Scripts pull what a result names, so that is never a held build. */
static void name_stand_in(const ImgJob *job)
{
    const ImgBuild *build = img_ledger_stand_in(ledger_of(job), &job->promoter.run);
    img_artifact_free(job->result->artifact);
    job->result->artifact =
        build && build->digest ? img_artifact_new(job->promoter.published, build) : NULL;
}

void img_settle(ImgJob *job)
{
    ImgBuildResult *result = job->result;
    gboolean is_whole = !job->promoter.run.is_member;
    gboolean has_failed = result->verdict == IMG_VERDICT_FAILED ||
                          img_error_status(result->error) == IMG_STATUS_FAILED;
    if (is_whole && has_failed && job->plan->members)
        take_step(job, img_join_blame, "its index could not be marked");
    if (is_whole && (has_failed || !result->error)) {
        take_step(job, check_latest, "earlier builds could not be tested");
        take_step(job, move_tags, "its tags could not be put right");
    }
    if (!img_task_check(job->task, NULL))
        return;
    record(job);
    if (has_failed || img_error_status(result->error) <= IMG_STATUS_FAILED)
        take_step(job, leave_claim, "runners of other releases could not be told of it");
    if (is_whole)
        tell_state(job);
    if (is_whole && result->is_held)
        name_stand_in(job);
}

static gboolean look_at_descendant(ImgJob *job, GError **error)
{
    ImgSurvey survey = img_promoter_survey(&job->promoter);
    if (!img_survey_recent(&survey, error))
        return FALSE;
    ImgRun *run = &job->promoter.run;
    const ImgBuild *latest = img_ledger_latest(ledger_of(job));
    if (!img_build_has_failed(latest, run)) {
        record(job);
        return TRUE;
    }
    g_strlcpy(run->key, latest->key, sizeof run->key);
    img_action_outrank_future(run, ledger_of(job), job->plan->spec, job->result->problems);
    img_settle(job);
    return TRUE;
}

void img_settle_descendant(const ImgJob *ancestor, const char *name)
{
    ImgHosts *hosts = ancestor->hosts;
    g_autoptr(ImgTask) task = img_task_child(ancestor->task, name, 0);
    g_autoptr(ImgPlan) plan = img_plan_of_published(hosts, task, ancestor->inputs, name);
    g_autoptr(ImgBuildResult) result = img_build_result_new(plan);
    g_autoptr(ImgPublished) published = plan->error ? NULL : img_published_copy(plan->published);
    ImgJob job = {hosts,
                  task,
                  ancestor->inputs,
                  plan,
                  ancestor->options,
                  NULL,
                  {hosts, task, plan, published, plan->run, .problems = result->problems},
                  result};
    job.promoter.run.with_latest = TRUE;
    if (img_plan_accept(plan, &result->error))
        look_at_descendant(&job, &result->error);
    img_task_say(task, IMG_EVENT_DONE, "%s",
                 job.promoter.promoted ? "gone back with its parent" : "left as it is");
    img_list_each (result->warnings, warning)
        img_list_addf(ancestor->result->warnings, "%s, which is built on it: %s", name, warning);
    if (result->error)
        img_job_warn(ancestor, "%s, which is built on it, could not go back with it: %s", name,
                     result->error->message);
}
