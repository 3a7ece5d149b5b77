#include "pipeline/job.h"

#include "core/clock.h"
#include "core/text.h"
#include "ledger/promote.h"
#include "pipeline/action.h"
#include "pipeline/assemble.h"
#include "pipeline/attest.h"
#include "pipeline/emulation.h"
#include "pipeline/labels.h"
#include "pipeline/promote.h"
#include "pipeline/publish.h"
#include "pipeline/ship.h"
#include "pipeline/test.h"
#include "pipeline/unlocked.h"
#include "recipe/context.h"
#include "registry/image.h"
#include "registry/trial.h"

ImgBuildResult *img_build_result_new(const ImgPlan *plan)
{
    ImgBuildResult *result = g_new(ImgBuildResult, 1);
    *result = (ImgBuildResult){.plan = plan,
                               .run = plan->run,
                               .problems = img_problems_copy(plan->problems),
                               .image_size = -1,
                               .cost.compressed = -1,
                               .outcomes = img_array_new(img_outcome_free),
                               .warnings = img_list_new()};
    const ImgBuild *held = img_plan_held(plan);
    result->held = g_strdup(held ? held->id : NULL);
    return result;
}

void img_build_result_free(ImgBuildResult *result)
{
    if (!result)
        return;
    img_array_free(result->problems);
    img_array_free(result->outcomes);
    img_array_free(result->warnings);
    img_array_free(result->members);
    img_map_free(result->labels);
    g_free(result->engine);
    img_artifact_free(result->artifact);
    g_clear_error(&result->error);
    g_free(result->image_id);
    g_free(result->latest);
    g_free(result->promo_stamp);
    g_free(result->held);
    g_free(result->log);
    g_free(result);
}

void img_job_warn(const ImgJob *job, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *warning = g_strdup_vprintf(format, args);
    va_end(args);
    img_task_say(job->task, IMG_EVENT_NOTE, "warning: %s", warning);
    g_ptr_array_add(job->result->warnings, warning);
}

static void add_seconds(const ImgJob *job, ImgStage stage, gint64 since)
{
    job->result->stages[stage].ran = TRUE;
    job->result->stages[stage].seconds += img_clock_elapsed(since);
}

static void note_engine(const ImgJob *job, ImgEngineRole role)
{
    const ImgSpec *spec = job->plan->spec;
    ImgEngine *engine = img_hosts_engine(job->hosts, job->task, role, spec->platform, NULL);
    if (!engine)
        return;
    img_text_assign(&job->result->engine, img_engine_about(engine)->host);
    job->result->is_emulated = img_emulation_is_needed(engine, job->task, spec->arch);
}

/* A build of an earlier recipe cannot be asked for what only the present one installs: its list of
 * packages, a new component, or another version of one. */
static ImgList *list_not_promised(const ImgPlan *plan, const ImgLocalImage *image)
{
    ImgList *ids = img_list_new();
    if (!plan->target.recipe ||
        img_text_is(img_map_get(image->config.labels, IMG_LABEL_KEY), plan->run.key))
        return ids;
    g_autoptr(ImgMap) then =
        img_labels_read_inputs(img_map_get(image->config.labels, IMG_LABEL_INPUTS));
    if (!then)
        return ids;
    const ImgMap *now = plan->target.recipe->inputs;
    img_list_add(ids, "packages");
    gboolean same_versions = img_text_is(img_map_get(then, "entry"), img_map_get(now, "entry"));
    img_map_each (plan->spec->versions, wanted) {
        g_autofree char *input = g_strconcat("component ", wanted->key, NULL);
        const char *was = img_map_get(then, input), *is = img_map_get(now, input);
        gboolean is_other_version = *wanted->text && !same_versions && !img_text_is(was, is);
        if (is && (!was || is_other_version))
            img_list_add(ids, wanted->key);
    }
    return ids;
}

static gboolean run_checks(ImgJob *job, ImgEngineRole role, const ImgLocalImage *image,
                           gboolean final, GError **error)
{
    gint64 start = g_get_monotonic_time();
    g_autoptr(ImgList) left_out =
        job->result->image_id ? NULL : list_not_promised(job->plan, image);
    ImgTestRequest request = {role,
                              job->plan->spec->platform,
                              job->plan->spec,
                              image,
                              final,
                              .inventory = job->plan->published || job->options->inventory,
                              .left_out = left_out};
    ImgOutcome *outcome = img_test_image(job->hosts, job->task, &request);
    img_map_free(job->result->labels);
    job->result->labels = img_map_copy(image->config.labels);
    add_seconds(job, IMG_STAGE_CHECK, start);
    if (outcome->checks)
        note_engine(job, role);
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

gboolean img_job_mark(ImgJob *job, ImgMarkKind kind, GError **error)
{
    if (!img_attest(job, job->result->artifact, kind, error))
        return FALSE;
    return img_publish_mark(job->task, job->promoter.published, job->result->artifact, kind,
                            job->promoter.run.checks, error);
}

void img_job_mark_failed(ImgJob *job, const ImgArtifact *artifact)
{
    ImgPublished *published = job->promoter.published;
    const char *checks = job->promoter.run.checks;
    if (!img_attest(job, artifact, IMG_MARK_FAIL, NULL) ||
        !img_publish_mark(job->task, published, artifact, IMG_MARK_FAIL, checks, NULL))
        img_published_owe(published, IMG_MARK_FAIL, artifact->build, checks, artifact->digest);
}

void img_job_point_at_newest(const ImgJob *job, const ImgArtifact *artifact)
{
    g_autofree char *tag = img_tag_of_newest(artifact->build);
    img_publish_move(job->task, job->promoter.published, &(ImgTagMove){.tag = tag, .movable = TRUE},
                     artifact->digest, NULL);
}

gboolean img_job_has_passed(const ImgJob *job)
{
    if (job->plan->target.awaits_parent)
        return FALSE;
    return job->result->verdict == IMG_VERDICT_PASSED || job->hosts->gpu_policy == IMG_GPU_OFF;
}

/* What is pulled for a test is filed as if it had been built here, so that `prune` can free it. */
static ImgLocalImage *pull_candidate(const ImgJob *job, GError **error)
{
    const ImgArtifact *artifact = job->result->artifact;
    ImgEngine *engine =
        img_hosts_engine(job->hosts, job->task, IMG_TEST_ENGINE, job->plan->spec->platform, error);
    if (!engine)
        return NULL;
    ImgLocalImage *present = img_image_inspect(engine, job->task, artifact->ref, NULL);
    if (present)
        return present;

    ImgLocalImage *image = img_image_obtain(engine, job->hosts->registry, job->task, artifact->ref,
                                            job->plan->spec->platform, error);
    if (!image && job->hosts->packing.compression == IMG_ZSTD &&
        !img_engine_reads_zstd(engine, job->task))
        img_error_append(
            error, "; with `compression: zstd`, the engine that tests needs Docker 23 or newer");
    g_autofree char *local = g_strconcat(IMG_LOCAL, job->plan->spec->name, NULL);
    if (image && img_image_tag(engine, job->task, artifact->ref, local, artifact->build, NULL))
        img_image_remove(engine, job->task, artifact->ref, NULL);
    return image;
}

static gboolean test_artifact(ImgJob *job, GError **error)
{
    g_autoptr(ImgLocalImage) image = pull_candidate(job, error);
    return image && run_checks(job, IMG_TEST_ENGINE, image, TRUE, error);
}

static gboolean test_published(ImgJob *job, GError **error)
{
    if (test_artifact(job, error))
        return img_job_mark(job, img_job_has_passed(job) ? IMG_MARK_PASS : IMG_MARK_CHECKED, error);
    if (job->result->verdict == IMG_VERDICT_FAILED)
        img_job_mark_failed(job, job->result->artifact);
    return FALSE;
}

static gboolean keep_locally(const ImgJob *job, const ImgLocalImage *image, GError **error)
{
    const char *name = job->plan->spec->name, *key = job->plan->run.key;
    job->result->artifact = g_new0(ImgArtifact, 1);
    job->result->artifact->ref = g_strconcat(name, ":", key, NULL);
    ImgEngine *engine =
        img_hosts_engine(job->hosts, job->task, IMG_BUILD_ENGINE, job->plan->spec->platform, error);
    if (!engine || !img_image_tag(engine, job->task, image->id, name, key, error))
        return FALSE;
    if (job->plan->run.is_member && job->result->is_emulated)
        return TRUE; /* An engine's tag names one platform, which had better be its own. */
    return img_image_tag(engine, job->task, image->id, name, IMG_LATEST, error);
}

/* ECR makes no repository on a push, which is better learnt before the build than after it. */
static gboolean check_repository(const ImgJob *job, GError **error)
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

static gboolean produce(const ImgJob *job, const char *build, ImgMade *made, GError **error)
{
    gint64 start = g_get_monotonic_time();
    img_task_say(job->task, IMG_EVENT_STAGE, "build (%s)", job->plan->reason);
    gboolean done =
        img_assemble_image(job->hosts, job->task, job->plan, job->shared, build, made, error);
    add_seconds(job, IMG_STAGE_BUILD, start + made->split_us + made->load_us);
    if (made->assembly) {
        add_seconds(job, IMG_STAGE_SPLIT, g_get_monotonic_time() - made->split_us);
        add_seconds(job, IMG_STAGE_LOAD, g_get_monotonic_time() - made->load_us);
    }
    if (done || img_error_status(*error) == IMG_STATUS_FAILED)
        note_engine(job, IMG_BUILD_ENGINE);
    if (done) {
        job->result->image_id = g_strdup(made->local->id);
        job->result->image_size = made->local->size;
    } else if (img_error_status(*error) == IMG_STATUS_FAILED) {
        job->result->verdict = IMG_VERDICT_FAILED;
    }
    return done;
}

static gboolean publish(ImgJob *job, const ImgMade *made, const char *build, GError **error)
{
    gint64 start = g_get_monotonic_time();
    img_task_say(job->task, IMG_EVENT_STAGE, "push");
    job->result->artifact =
        img_ship_image(job->hosts, job->task, job->plan, job->promoter.published, made, build,
                       &job->result->cost, error);
    if (!job->result->artifact)
        return FALSE;
    add_seconds(job, IMG_STAGE_PUSH, start);

    if (job->plan->run.is_member || !img_job_has_passed(job))
        img_job_point_at_newest(job, job->result->artifact);
    if (img_job_has_passed(job))
        return img_job_mark(job, IMG_MARK_PASS, error);
    /* Its label may have the hash from before the checks found that it needs a GPU. */
    if (!img_text_is(img_map_get(made->local->config.labels, IMG_LABEL_CHECKS),
                     job->promoter.run.checks))
        return img_job_mark(job, IMG_MARK_CHECKED, error);
    return img_attest(job, job->result->artifact, IMG_MARK_BUILD, error);
}

static gboolean build_image(ImgJob *job, GError **error)
{
    const ImgPlan *plan = job->plan;
    if (job->options->no_build)
        return img_fail(error, IMG_ERROR_FAILED, "there is no build to test (%s)", plan->reason);
    if (plan->published && plan->target.parent && plan->target.parent->local)
        return img_fail(error, IMG_ERROR_FAILED, "its parent, %s, has no tested build",
                        plan->spec->parent->name);
    if (!check_repository(job, error))
        return FALSE;
    g_autofree char *build = g_strconcat(plan->run.key, "-", plan->run.stamp, NULL);
    g_auto(ImgMade) made = {0};
    if (!produce(job, build, &made, error))
        return FALSE;

    g_autofree char *unlocked =
        made.assembly ? img_unlocked_describe(job->hosts, plan, made.assembly->tree) : NULL;
    if (unlocked)
        img_job_warn(job, "%s", unlocked);

    gboolean tests_again =
        plan->published && img_hosts_test_elsewhere(job->hosts, job->plan->spec->platform);
    if (!run_checks(job, IMG_BUILD_ENGINE, made.local, !tests_again, error))
        return FALSE;
    if (!plan->published)
        return keep_locally(job, made.local, error);
    if (!publish(job, &made, build, error))
        return FALSE;
    if (tests_again && !img_job_has_passed(job))
        return test_published(job, error);
    return TRUE;
}

/* Whether a candidate has been through the present checks, as far as they go without a GPU. */
static gboolean was_checked(const ImgJob *job, const ImgBuild *build)
{
    const ImgPlan *plan = job->plan;
    if (img_list_has(build->checked, plan->run.checks))
        return TRUE;
    g_autoptr(ImgRemoteImage) image = img_registry_image(job->hosts->registry, job->task,
                                                         plan->published->destination->repository,
                                                         build->digest, plan->spec->platform, NULL);
    return img_text_is(img_remote_image_label(image, IMG_LABEL_CHECKS), plan->run.checks);
}

static gboolean use_published(ImgJob *job, GError **error)
{
    const ImgPlan *plan = job->plan;
    const ImgBuild *build = plan->decision.build;
    job->result->artifact = img_artifact_new(plan->published, build);
    gboolean gpu_off = job->hosts->gpu_policy == IMG_GPU_OFF;
    gboolean is_futile = plan->decision.reason == IMG_REASON_NO_EVIDENCE &&
                         !img_attest_is_taken(job, job->result->artifact);
    if (plan->decision.action == IMG_ACTION_NONE || is_futile) {
        job->result->verdict =
            plan->run.needs_gpu && gpu_off ? IMG_VERDICT_PASSED_WITHOUT_GPU : IMG_VERDICT_PASSED;
        return TRUE;
    }

    if (plan->run.needs_gpu && !gpu_off) {
        const ImgGpuAccess *gpu = img_hosts_gpu(job->hosts, job->task, IMG_TEST_ENGINE,
                                                plan->spec->platform, plan->spec, error);
        if (!gpu)
            return FALSE;
        if (gpu->why_not && was_checked(job, build) &&
            !img_attest_is_missing(job, job->result->artifact)) {
            job->result->verdict = IMG_VERDICT_PASSED_WITHOUT_GPU;
            return TRUE;
        }
    }
    return test_published(job, error);
}

gboolean img_job_retest(ImgJob *job, const ImgBuild *build, GError **error)
{
    const ImgSpec *spec = job->plan->spec;
    ImgRun *run = &job->promoter.run;
    run->platform = spec->platform;
    if (img_action_is_proven(job->hosts, job->task, job->promoter.published, run, build))
        return TRUE;
    if (img_list_has(build->checked, run->gpu_checks) && job->hosts->gpu_policy != IMG_GPU_OFF) {
        const ImgGpuAccess *gpu =
            img_hosts_gpu(job->hosts, job->task, IMG_TEST_ENGINE, spec->platform, spec, error);
        if (!gpu)
            return FALSE;
        if (gpu->why_not && !img_attest_is_missing(job, job->result->artifact))
            return TRUE;
    }
    return test_published(job, error);
}

gboolean img_job_prove(ImgJob *job, GError **error)
{
    const ImgPlan *plan = job->plan;
    if (plan->decision.action != IMG_ACTION_NONE) {
        if (plan->run.needs_gpu &&
            !img_test_require_gpu(job->hosts, job->task, plan->spec->platform, plan->spec, error))
            return FALSE;
        job->result->log = img_hosts_start_log(job->hosts, job->task, plan->spec->title);
    }
    if (plan->published && plan->decision.action != IMG_ACTION_BUILD)
        return use_published(job, error);
    if (build_image(job, error))
        return TRUE;
    if (plan->target.parent_is_held && job->result->verdict == IMG_VERDICT_FAILED)
        g_prefix_error(
            error,
            "its parent, %s, is rolled back, and may lack what the catalog and the lock give it: ",
            plan->spec->parent->name);
    return FALSE;
}
