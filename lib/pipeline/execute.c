#include "pipeline/execute.h"

#include "core/clock.h"
#include "core/text.h"
#include "ledger/promote.h"
#include "pipeline/assemble.h"
#include "pipeline/labels.h"
#include "pipeline/promote.h"
#include "pipeline/publish.h"
#include "pipeline/ship.h"
#include "pipeline/test.h"
#include "recipe/context.h"
#include "registry/image.h"
#include "registry/trial.h"

enum { RETEST_LIMIT = 10 };

typedef struct {
    ImgSession *session;
    ImgTask *task;
    const ImgPlan *plan;
    const ImgBuildOptions *options;
    const ImgMap *shared;
    ImgPromoter promoter; /* Without --push it has only its run. */
    ImgBuildResult *result;
} Job;

static ImgBuildResult *result_new(const ImgPlan *plan)
{
    ImgBuildResult *result = g_new(ImgBuildResult, 1);
    *result = (ImgBuildResult){.plan = plan,
                               .problems = img_problems_copy(plan->problems),
                               .image_size = -1,
                               .cost.compressed = -1,
                               .outcomes = img_array_new(img_outcome_free),
                               .warnings = img_list_new()};
    g_strlcpy(result->checks, plan->run.checks, sizeof result->checks);
    const ImgBuild *held = img_plan_held(plan);
    result->held = g_strdup(held ? held->id : NULL);
    return result;
}

void img_build_result_free(ImgBuildResult *result)
{
    img_array_free(result->problems);
    img_array_free(result->outcomes);
    img_array_free(result->warnings);
    img_artifact_free(result->artifact);
    g_clear_error(&result->error);
    g_free(result->image_id);
    g_free(result->promo_stamp);
    g_free(result->held);
    g_free(result->log);
    g_free(result);
}

static void add_seconds(const Job *job, ImgStage stage, gint64 since)
{
    job->result->stages[stage].ran = TRUE;
    job->result->stages[stage].seconds += img_clock_elapsed(since);
}

static gboolean run_checks(Job *job, ImgEngineRole role, const ImgLocalImage *image, gboolean final,
                           GError **error)
{
    gint64 start = g_get_monotonic_time();
    ImgOutcome *outcome =
        img_test_image(job->session, job->task, role, job->plan->spec, image, final);
    add_seconds(job, IMG_STAGE_CHECK, start);
    g_ptr_array_add(job->result->outcomes, outcome);
    job->result->verdict = outcome->verdict;
    if (outcome->error) {
        g_propagate_error(error, g_error_copy(outcome->error));
        return FALSE;
    }
    if (outcome->verdict == IMG_VERDICT_PASSED_WITHOUT_GPU || outcome->gpu)
        img_run_need_gpu(&job->promoter.run);
    return TRUE;
}

static gboolean mark(const Job *job, ImgMarkKind kind, GError **error)
{
    return img_publish_mark(job->task, job->promoter.published, job->result->artifact, kind,
                            job->promoter.run.checks, error);
}

static gboolean earned_pass(const Job *job)
{
    return job->result->verdict == IMG_VERDICT_PASSED || job->session->gpu_policy == IMG_GPU_OFF;
}

/* What is pulled for a test is filed as if it had been built here, so that `prune` can free it. */
static ImgLocalImage *pull_candidate(const Job *job, GError **error)
{
    const ImgArtifact *artifact = job->result->artifact;
    ImgEngine *engine = img_session_engine(job->session, job->task, IMG_TEST_ENGINE, error);
    if (!engine)
        return NULL;
    ImgLocalImage *present = img_image_inspect(engine, job->task, artifact->ref, NULL);
    if (present)
        return present;

    ImgLocalImage *image = img_image_obtain(engine, job->session->registry, job->task,
                                            artifact->ref, job->plan->spec->platform, error);
    if (!image && job->session->packing.compression == IMG_ZSTD &&
        !img_engine_reads_zstd(engine, job->task))
        img_error_append(
            error, "; with `compression: zstd`, the engine that tests needs Docker 23 or newer");
    g_autofree char *local = g_strconcat(IMG_LOCAL, job->plan->spec->name, NULL);
    if (image && img_image_tag(engine, job->task, artifact->ref, local, artifact->build, NULL))
        img_image_remove(engine, job->task, artifact->ref, NULL);
    return image;
}

/* Tests what is in the registry, by digest, and records the outcome there. */
static gboolean test_published(Job *job, GError **error)
{
    g_autoptr(ImgLocalImage) image = pull_candidate(job, error);
    if (!image)
        return FALSE;
    if (run_checks(job, IMG_TEST_ENGINE, image, TRUE, error))
        return mark(job, earned_pass(job) ? IMG_MARK_PASS : IMG_MARK_CHECKED, error);
    if (job->result->verdict == IMG_VERDICT_FAILED)
        mark(job, IMG_MARK_FAIL, NULL);
    return FALSE;
}

static gboolean keep_locally(const Job *job, const ImgLocalImage *image, GError **error)
{
    const char *name = job->plan->spec->name, *key = job->plan->run.key;
    job->result->artifact = g_new0(ImgArtifact, 1);
    job->result->artifact->ref = g_strconcat(name, ":", key, NULL);
    ImgEngine *engine = img_session_engine(job->session, job->task, IMG_BUILD_ENGINE, error);
    if (!engine || !img_image_tag(engine, job->task, image->id, name, key, error))
        return FALSE;
    return img_image_tag(engine, job->task, image->id, name, IMG_LATEST, error);
}

/* ECR makes no repository on a push, which is better learnt before the build than after it. */
static gboolean check_repository(const Job *job, GError **error)
{
    const ImgPublished *published = job->plan->published;
    if (!published || published->ledger->tags->len > 0)
        return TRUE;
    g_autoptr(GError) cause = NULL;
    img_trial_upload(published->registry, job->task, published->destination->repository, &cause);
    if (img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_pass_on(error, cause);
    return TRUE;
}

static gboolean produce(const Job *job, const char *build, ImgMade *made, GError **error)
{
    gint64 start = g_get_monotonic_time();
    img_task_say(job->task, IMG_EVENT_STAGE, "build (%s)", job->plan->reason);
    gboolean done =
        img_assemble_image(job->session, job->task, job->plan, job->shared, build, made, error);
    add_seconds(job, IMG_STAGE_BUILD, start + made->split_us + made->load_us);
    if (made->assembly) {
        add_seconds(job, IMG_STAGE_SPLIT, g_get_monotonic_time() - made->split_us);
        add_seconds(job, IMG_STAGE_LOAD, g_get_monotonic_time() - made->load_us);
    }
    if (done) {
        job->result->image_id = g_strdup(made->local->id);
        job->result->image_size = made->local->size;
    } else if (img_error_status(*error) == IMG_STATUS_FAILED) {
        job->result->verdict = IMG_VERDICT_FAILED;
    }
    return done;
}

static gboolean publish(const Job *job, const ImgMade *made, const char *build, GError **error)
{
    gint64 start = g_get_monotonic_time();
    img_task_say(job->task, IMG_EVENT_STAGE, "push");
    job->result->artifact =
        img_ship_image(job->session, job->task, job->plan, job->promoter.published, made, build,
                       &job->result->cost, error);
    if (!job->result->artifact)
        return FALSE;
    add_seconds(job, IMG_STAGE_PUSH, start);

    if (earned_pass(job))
        return mark(job, IMG_MARK_PASS, error);
    /* Its label may have the hash from before the checks found that it needs a GPU. */
    if (!img_text_is(img_map_get(made->local->config.labels, IMG_LABEL_CHECKS),
                     job->promoter.run.checks))
        return mark(job, IMG_MARK_CHECKED, error);
    return TRUE;
}

static gboolean build_image(Job *job, GError **error)
{
    const ImgPlan *plan = job->plan;
    if (job->options->no_build)
        return img_fail(error, IMG_ERROR_FAILED, "there is no build to test (%s)", plan->reason);
    if (!check_repository(job, error))
        return FALSE;
    g_autofree char *build = g_strconcat(plan->run.key, "-", plan->run.stamp, NULL);
    g_auto(ImgMade) made = {0};
    if (!produce(job, build, &made, error))
        return FALSE;

    gboolean tests_again = plan->published && img_session_tests_elsewhere(job->session);
    if (!run_checks(job, IMG_BUILD_ENGINE, made.local, !tests_again, error))
        return FALSE;
    if (!plan->published)
        return keep_locally(job, made.local, error);
    if (!publish(job, &made, build, error))
        return FALSE;
    if (tests_again && !earned_pass(job))
        return test_published(job, error);
    return TRUE;
}

/* Whether a candidate has been through the present checks, as far as they go without a GPU. */
static gboolean was_checked(const Job *job, const ImgBuild *build)
{
    const ImgPlan *plan = job->plan;
    if (img_list_has(build->checked, plan->run.checks))
        return TRUE;
    g_autoptr(ImgRemoteImage) image = img_registry_image(job->session->registry, job->task,
                                                         plan->published->destination->repository,
                                                         build->digest, plan->spec->platform, NULL);
    return img_text_is(img_remote_image_label(image, IMG_LABEL_CHECKS), plan->run.checks);
}

static gboolean use_published(Job *job, GError **error)
{
    const ImgPlan *plan = job->plan;
    const ImgBuild *build = plan->decision.build;
    job->result->artifact = img_artifact_new(plan->published, build);
    gboolean gpu_off = job->session->gpu_policy == IMG_GPU_OFF;
    if (plan->decision.action == IMG_ACTION_NONE) {
        if (!build->held)
            job->result->verdict = plan->run.needs_gpu && gpu_off ? IMG_VERDICT_PASSED_WITHOUT_GPU
                                                                  : IMG_VERDICT_PASSED;
        return TRUE;
    }

    if (plan->run.needs_gpu && !gpu_off) {
        const ImgGpuAccess *gpu =
            img_session_gpu(job->session, job->task, IMG_TEST_ENGINE, plan->spec, error);
        if (!gpu)
            return FALSE;
        if (gpu->why_not && was_checked(job, build)) {
            job->result->verdict = IMG_VERDICT_PASSED_WITHOUT_GPU;
            return TRUE;
        }
    }
    return test_published(job, error);
}

/* Puts an earlier build through the present checks. What is found in it says nothing of the present
 * key, so it has a run and a result of its own. */
static gboolean retest(const Job *job, const ImgBuild *build, GError **error)
{
    g_autoptr(ImgBuildResult) result = result_new(job->plan);
    result->artifact = img_artifact_new(job->promoter.published, build);
    Job own = *job;
    own.result = result;
    img_task_say(job->task, IMG_EVENT_NOTE, "latest fails its checks; trying the earlier build %s",
                 build->id);
    g_autoptr(GError) cause = NULL;
    if (test_published(&own, &cause) || result->verdict == IMG_VERDICT_FAILED)
        return TRUE;
    return img_pass_on(error, cause);
}

/* Tests earlier builds, newest first, until `latest` has one to go back to. */
static gboolean find_fallback(Job *job, GError **error)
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

static void G_GNUC_PRINTF(2, 3) warn(const Job *job, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *warning = g_strdup_vprintf(format, args);
    va_end(args);
    img_task_say(job->task, IMG_EVENT_NOTE, "warning: %s", warning);
    g_ptr_array_add(job->result->warnings, warning);
}

/* A revert takes effect even if the refresh of its image fails. */
static void settle_after_failure(Job *job)
{
    g_autoptr(GError) cause = NULL;
    if (job->promoter.run.with_latest && !find_fallback(job, &cause))
        warn(job, "earlier builds could not be tested: %s", cause->message);
    g_clear_error(&cause);
    if (!img_promoter_promote(&job->promoter, &cause))
        warn(job, "its tags could not be put right: %s", cause->message);
}

/* Says so if consumers do not get what the catalog describes. */
static void tell_state(const Job *job)
{
    const ImgLedger *ledger = job->promoter.published->ledger;
    const ImgRun *run = &job->promoter.run;
    const ImgBuild *latest = img_ledger_latest(ledger), *held = img_ledger_held(ledger, run->key);
    const char *name = latest ? latest->id : "another image";
    img_text_assign(&job->result->held, held ? held->id : NULL);
    if (held)
        warn(job, "a rollback holds the build %s; latest names %s", held->id, name);

    const ImgBuild *newest = img_ledger_newest(ledger, run->key);
    if (img_build_has_failed(latest, run))
        warn(job, "latest still names the build %s, which fails its checks", name);
    else if (latest && img_build_has_failed(newest, run))
        warn(job, "the build %s fails its checks; latest names the earlier %s", newest->id, name);
}

static gboolean carry_out(Job *job, GError **error)
{
    const ImgPlan *plan = job->plan;
    if (!img_task_check(job->task, error))
        return FALSE;
    if (plan->decision.action != IMG_ACTION_NONE) {
        if (plan->run.needs_gpu &&
            !img_test_require_gpu(job->session, job->task, plan->spec, error))
            return FALSE;
        job->result->log = img_session_start_log(job->session, job->task, plan->spec->name);
    }

    gboolean done = FALSE;
    if (!plan->published || plan->decision.action == IMG_ACTION_BUILD)
        done = build_image(job, error);
    else
        done = use_published(job, error);
    if (!plan->published)
        return done;
    if (!done) {
        if (img_error_status(*error) == IMG_STATUS_FAILED)
            settle_after_failure(job);
        return FALSE;
    }

    if (job->result->verdict == IMG_VERDICT_PASSED_WITHOUT_GPU && !earned_pass(job))
        img_task_say(job->task, IMG_EVENT_NOTE,
                     "it stays a candidate until the same command runs where there is a GPU; `gpu: "
                     "off` promotes without one");
    return img_promoter_promote(&job->promoter, error);
}

ImgBuildResult *img_execute_plan(ImgSession *session, ImgTask *parent, const ImgPlan *plan,
                                 const ImgBuildOptions *options, const ImgMap *shared)
{
    ImgBuildResult *result = result_new(plan);
    if (plan->error) {
        result->error = g_error_copy(plan->error);
        return result;
    }

    g_autoptr(ImgTask) task = img_task_child(parent, plan->spec->name, 0);
    g_autoptr(ImgPublished) published =
        plan->published ? img_published_copy(plan->published) : NULL;
    Job job = {session, task,   plan,
               options, shared, {task, plan, published, plan->run, result->problems, FALSE},
               result};
    job.promoter.run.with_latest = !options->no_promote && !session->options.at_revision;
    if (!carry_out(&job, &result->error))
        img_task_say(task, IMG_EVENT_OUTPUT, "%s", result->error->message);
    if (published && img_task_check(task, NULL))
        tell_state(&job);

    const ImgPromo *promo = published ? img_ledger_last_promo(published->ledger, NULL) : NULL;
    result->promo_stamp = g_strdup(promo ? promo->stamp : NULL);
    result->promoted = job.promoter.promoted;
    g_strlcpy(result->checks, job.promoter.run.checks, sizeof result->checks);
    img_task_say(task, IMG_EVENT_DONE, "%s",
                 result->error ? "stopped"
                               : img_text_or(img_verdict_name(result->verdict), plan->reason));
    return result;
}
