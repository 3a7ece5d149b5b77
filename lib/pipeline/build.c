/* `build`: carries out each image's plan. */
#include "config/inputs.h"
#include "core/clock.h"
#include "core/text.h"
#include "engine/images.h"
#include "files/git.h"
#include "pipeline/command.h"
#include "pipeline/produce.h"
#include "pipeline/publish.h"
#include "pipeline/test.h"
#include "recipe/context.h"
#include "registry/registry.h"
#include "registry/trial.h"

enum { IDLE_THREADS = 32, THREADS_PER_JOB = 3, DEFAULT_THREADS = 6, RETEST_LIMIT = 10 };

typedef struct {
    ImgSession *session;
    ImgTask *task;
    ImgPlan *plan;
    const json_t *shared;
    json_t *result;
} Job;

static gboolean asked(const Job *job, const char *option)
{
    return img_json_flag(job->session->request, option);
}

static void add_seconds(const Job *job, const char *stage, gint64 since)
{
    json_t *seconds = img_json_ensure(job->result, "seconds", json_object);
    double spent = img_clock_elapsed(since);
    json_object_set_new(seconds, stage,
                        json_real(json_number_value(json_object_get(seconds, stage)) + spent));
}

static gboolean run_checks(const Job *job, ImgEngineRole role, const json_t *image, gboolean final,
                           GError **error)
{
    gint64 start = g_get_monotonic_time();
    gboolean passed = img_test_image(job->session, job->task, role, job->plan->spec, image, final,
                                     job->result, error);
    add_seconds(job, "check", start);
    if (passed && !job->plan->needs_gpu &&
        (img_json_is(job->result, "verdict", "passed-without-gpu") ||
         json_object_get(job->result, "gpu"))) {
        img_plan_need_gpu(job->plan);
        img_json_set(job->result, "checks_hash", job->plan->checks);
    }
    return passed;
}

static void set_published(const Job *job, const char *build, const char *digest)
{
    img_json_set(job->result, "build", build);
    img_json_set(job->result, "digest", digest);
    img_json_setf(job->result, "ref", "%s@%s", job->plan->shelf->repository, digest);
}

static gboolean mark(const Job *job, const char *word, GError **error)
{
    ImgSurvey survey = img_plan_survey(job->session, job->task, job->plan);
    return img_publish_mark(&survey, img_json_text(job->result, "digest"), word,
                            img_json_text(job->result, "build"), job->plan->checks, error);
}

static gboolean earned_pass(const Job *job)
{
    return img_json_is(job->result, "verdict", "passed") ||
           img_text_is(job->session->gpu_policy, "off");
}

/* What is pulled for a test is filed as if it had been built here, so that `prune` can free it. */
static json_t *pull_candidate(const Job *job, GError **error)
{
    const char *ref = img_json_text(job->result, "ref");
    ImgEngine *engine = img_session_engine(job->session, job->task, IMG_TEST_ENGINE, error);
    json_t *present = engine ? img_image_inspect(engine, job->task, ref, NULL) : NULL;
    if (!engine || present)
        return present;
    json_t *image = img_image_obtain(engine, job->session->registry, job->task, ref,
                                     job->plan->spec->platform, error);
    g_autofree char *local = g_strconcat(IMG_LOCAL, job->plan->spec->name, NULL);
    if (image &&
        img_image_tag(engine, job->task, ref, local, img_json_text(job->result, "build"), NULL))
        img_image_remove(engine, job->task, ref, NULL);
    return image;
}

/* Tests what is in the registry, by digest, and records the outcome there. */
static gboolean test_published(const Job *job, GError **error)
{
    g_autoptr(json_t) image = pull_candidate(job, error);
    if (!image)
        return FALSE;
    if (run_checks(job, IMG_TEST_ENGINE, image, TRUE, error))
        return mark(job, earned_pass(job) ? "pass" : "checked", error);
    if (img_json_is(job->result, "verdict", "failed"))
        mark(job, "fail", NULL);
    return FALSE;
}

static gboolean keep_locally(const Job *job, const json_t *image, GError **error)
{
    const char *name = job->plan->spec->name, *id = img_json_text(image, "Id");
    ImgEngine *engine = img_session_engine(job->session, job->task, IMG_BUILD_ENGINE, error);
    img_json_setf(job->result, "ref", "%s:%s", name, job->plan->recipe->key);
    return img_image_tag(engine, job->task, id, name, job->plan->recipe->key, error) &&
           img_image_tag(engine, job->task, id, name, "latest", error);
}

/* ECR makes no repository on a push, which is better learnt before the build than after it. */
static gboolean check_repository(const Job *job, GError **error)
{
    const ImgShelf *shelf = job->plan->shelf;
    if (!shelf || json_array_size(shelf->tags) > 0)
        return TRUE;
    g_autoptr(GError) cause = NULL;
    img_trial_upload(job->session->registry, job->task, shelf->repository, &cause);
    return !img_error_is(cause, IMG_ERROR_NOT_FOUND) || img_pass_on(error, cause);
}

static gboolean build_image(const Job *job, GError **error)
{
    const ImgPlan *plan = job->plan;
    if (asked(job, "no_build"))
        return img_fail(error, IMG_ERROR_FAILED, "there is no build to test (%s)", plan->reason);
    if (!check_repository(job, error))
        return FALSE;
    g_autofree char *build = g_strconcat(plan->recipe->key, "-", plan->stamp, NULL);
    gint64 start = g_get_monotonic_time();
    img_task_say(job->task, IMG_EVENT_STAGE, "build (%s)", plan->reason);
    g_autoptr(json_t) image =
        img_produce_image(job->session, job->task, plan, job->shared, build, error);
    add_seconds(job, "build", start);
    if (!image) {
        if (img_error_status(*error) == IMG_STATUS_FAILED)
            img_json_set(job->result, "verdict", "failed");
        return FALSE;
    }
    json_object_set(job->result, "id", json_object_get(image, "Id"));
    json_object_set(job->result, "size", json_object_get(image, "Size"));
    gboolean tests_again = plan->shelf && img_session_tests_elsewhere(job->session);
    if (!run_checks(job, IMG_BUILD_ENGINE, image, !tests_again, error))
        return FALSE;
    if (!plan->shelf)
        return keep_locally(job, image, error);

    start = g_get_monotonic_time();
    img_task_say(job->task, IMG_EVENT_STAGE, "push");
    g_autofree char *tag = img_shelf_tag(plan->shelf, "build", build, NULL);
    g_autofree char *digest =
        img_publish_push(job->session, job->task, image, plan->shelf->repository, tag, error);
    if (!digest)
        return FALSE;
    img_shelf_learn(plan->shelf, tag + strlen(plan->shelf->prefix), digest);
    set_published(job, build, digest);
    img_produce_publish_parts(job->session, job->task, plan);
    add_seconds(job, "push", start);
    if (earned_pass(job))
        return mark(job, "pass", error);
    /* Its label has the hash from before the checks found that it needs a GPU. */
    if (!img_json_is(img_json_get(image, "Config", "Labels"), "imgctl.checks", plan->checks) &&
        !mark(job, "checked", error))
        return FALSE;
    return !tests_again || test_published(job, error);
}

/* Whether a candidate has been through the present checks, as far as they go without a GPU. */
static gboolean was_checked(const Job *job)
{
    const ImgPlan *plan = job->plan;
    if (img_json_has(json_object_get(plan->build, "checked"), plan->checks))
        return TRUE;
    g_autoptr(json_t) image =
        img_registry_image(job->session->registry, job->task, plan->shelf->repository,
                           img_json_text(job->result, "digest"), plan->spec->platform, NULL);
    return img_json_is(json_object_get(image, "labels"), "imgctl.checks", plan->checks);
}

static gboolean use_published(const Job *job, GError **error)
{
    const ImgPlan *plan = job->plan;
    const char *build = img_json_text(plan->build, "build");
    set_published(job, build, img_shelf_known_digest(plan->shelf, "build", build));
    gboolean gpu_off = img_text_is(job->session->gpu_policy, "off");
    if (img_text_is(plan->action, "none")) {
        if (!img_json_flag(plan->build, "held"))
            img_json_set(job->result, "verdict",
                         plan->needs_gpu && gpu_off ? "passed-without-gpu" : "passed");
        return TRUE;
    }
    if (plan->needs_gpu && !gpu_off) {
        const json_t *gpu =
            img_session_gpu(job->session, job->task, IMG_TEST_ENGINE, plan->spec, error);
        if (!gpu)
            return FALSE;
        if (img_json_text(gpu, "why_not") && was_checked(job)) {
            img_json_set(job->result, "verdict", "passed-without-gpu");
            return TRUE;
        }
    }
    return test_published(job, error);
}

/* Puts an earlier build through the present checks, apart from the job's own result. */
static gboolean retest(const Job *job, const char *build, GError **error)
{
    ImgPlan plan = *job->plan; /* What is found in it says nothing of the present key. */
    plan.checks = g_strdup(plan.checks);
    g_autoptr(json_t) result = json_object();
    Job own = {job->session, job->task, &plan, .result = result};
    set_published(&own, build, img_shelf_known_digest(plan.shelf, "build", build));
    img_task_say(job->task, IMG_EVENT_NOTE, "latest fails its checks; trying the earlier build %s",
                 build);
    g_autoptr(GError) cause = NULL;
    test_published(&own, &cause);
    g_free(plan.checks);
    return !cause || img_json_is(result, "verdict", "failed") || img_pass_on(error, cause);
}

/* Tests earlier builds, newest first, until `latest` has one to go back to. */
static gboolean find_refuge(const Job *job, GError **error)
{
    ImgPlan *plan = job->plan;
    if (!img_publish_look(job->session, job->task, plan, error))
        return FALSE;
    ImgShelfRun run = img_publish_run(plan, TRUE);
    ImgSurvey survey = img_plan_survey(job->session, job->task, plan);
    for (int tried = 0; tried < RETEST_LIMIT; tried++) {
        g_autofree char *build =
            g_strdup(img_json_text(img_promotion_to_retest(plan->shelf, &run), "build"));
        if (!build)
            break;
        if (!img_survey_build(&survey, build, error))
            return FALSE;
        if (img_json_is(img_promotion_to_retest(plan->shelf, &run), "build", build) &&
            !retest(job, build, error))
            return FALSE;
    }
    return TRUE;
}

static void warn(const Job *job, char *warning)
{
    img_task_say(job->task, IMG_EVENT_NOTE, "warning: %s", warning);
    img_json_add(img_json_ensure(job->result, "warnings", json_array), warning);
    g_free(warning);
}

/* A revert takes effect even if the refresh of its image fails. */
static void settle_after_failure(const Job *job, gboolean with_latest)
{
    g_autoptr(GError) cause = NULL;
    if (with_latest && !find_refuge(job, &cause))
        warn(job, g_strconcat("earlier builds could not be tested: ", cause->message, NULL));
    g_clear_error(&cause);
    if (!img_publish_promote(job->session, job->task, job->plan, with_latest, job->result, &cause))
        warn(job, g_strconcat("its tags could not be put right: ", cause->message, NULL));
}

/* Says so if consumers do not get what the catalog describes. */
static void tell_state(const Job *job)
{
    const ImgPlan *plan = job->plan;
    ImgShelfRun run = img_publish_run(plan, TRUE);
    const json_t *latest = img_shelf_latest(plan->shelf);
    const char *name = img_text_or(img_json_text(latest, "build"), "another image");
    const json_t *held = img_promotion_held(plan->shelf, run.key);
    json_object_del(job->result, "held");
    if (held) {
        img_json_set(job->result, "held", img_json_text(held, "build"));
        warn(job, g_strdup_printf("a rollback holds the build %s; latest names %s",
                                  img_json_text(held, "build"), name));
    }
    const json_t *newest = img_shelf_newest(plan->shelf, run.key);
    if (img_promotion_has_failed(latest, &run))
        warn(job, g_strdup_printf("latest still names the build %s, which fails its checks", name));
    else if (latest && img_promotion_has_failed(newest, &run))
        warn(job, g_strdup_printf("the build %s fails its checks; latest names the earlier %s",
                                  img_json_text(newest, "build"), name));
}

static gboolean carry_out(const Job *job, GError **error)
{
    ImgPlan *plan = job->plan;
    if (!img_task_check(job->task, error))
        return FALSE;
    if (!img_text_is(plan->action, "none")) {
        if (plan->needs_gpu && !img_test_require_gpu(job->session, job->task, plan->spec, error))
            return FALSE;
        img_session_start_log(job->session, job->task, plan->spec->name, job->result);
    }
    gboolean with_latest =
        !asked(job, "no_promote") && !img_json_text(job->session->request, "rev");
    if (!(img_text_is(plan->action, "build") ? build_image(job, error)
                                             : use_published(job, error))) {
        if (plan->shelf && img_error_status(*error) == IMG_STATUS_FAILED)
            settle_after_failure(job, with_latest);
        return FALSE;
    }
    if (plan->shelf && img_json_is(job->result, "verdict", "passed-without-gpu") &&
        !earned_pass(job))
        img_task_say(job->task, IMG_EVENT_NOTE,
                     "it stays a candidate until the same command runs where there is a GPU; `gpu: "
                     "off` promotes without one");
    return !plan->shelf ||
           img_publish_promote(job->session, job->task, plan, with_latest, job->result, error);
}

static void run_job(gsize index, void *data)
{
    Job job = ((Job *)data)[index];
    g_autoptr(ImgTask) task = job.task = img_task_child(job.task, job.plan->spec->name, 0);
    g_autoptr(GError) cause = NULL;
    if (!carry_out(&job, &cause)) {
        img_json_set_error(job.result, cause);
        img_task_say(task, IMG_EVENT_OUTPUT, "%s", cause->message);
    }
    if (job.plan->shelf && img_task_check(task, NULL))
        tell_state(&job);
    const json_t *promo = job.plan->shelf ? json_array_get(job.plan->shelf->promos, 0) : NULL;
    g_autofree char *promoted =
        promo ? img_clock_iso(img_stamp_time(img_json_text(promo, "stamp"))) : NULL;
    img_json_set(job.result, "promoted_at", promoted);
    img_task_say(task, IMG_EVENT_DONE, "%s",
                 cause ? "stopped"
                       : img_text_or(img_json_text(job.result, "verdict"), job.plan->reason));
}

/* Images that one broken part or one lost engine has stopped are listed under one cause. */
static json_t *group_failures(const json_t *images)
{
    json_t *groups = json_array();
    img_json_each (images, image) {
        const char *cause = img_json_text(image, "error");
        if (!cause)
            continue;
        json_t *group = img_command_add_failure(groups, img_json_text(image, "name"), cause,
                                                img_json_int(image, "status"));
        if (!json_object_get(group, "log"))
            json_object_set(group, "log", json_object_get(image, "log"));
    }
    return groups;
}

static void warn_of_empty_submodules(const ImgWorkspace *workspace, ImgTask *task)
{
    if (!workspace->home || workspace->gaps)
        return;
    g_autoptr(ImgList) paths = img_workspace_all_paths(workspace);
    g_autoptr(ImgList) submodules = img_git_submodules(workspace->home, paths);
    img_list_each (submodules, place) {
        g_autofree char *pointer = g_build_filename(place, ".git", NULL);
        if (!g_file_test(pointer, G_FILE_TEST_EXISTS))
            img_task_say(
                task, IMG_EVENT_NOTE,
                "warning: the submodule %s is not checked out, so images are built without "
                "its files; run 'git submodule update --init --recursive'",
                place);
    }
}

gboolean img_command_build(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    json_t *images = img_json_ensure(result, "images", json_array);
    g_autoptr(json_t) names = img_command_names(session, error);
    if (!names)
        return FALSE;
    warn_of_empty_submodules(session->workspace, task);
    g_autoptr(GPtrArray) plans = img_plan_many(
        session, task, names, session->lock,
        img_json_flag(session->request, "push") ? IMG_PLAN_CONFIRMED : IMG_PLAN_RECIPE);
    g_autoptr(json_t) shared = img_produce_find_shared(plans);
    g_autoptr(GArray) idle = g_array_new(FALSE, FALSE, sizeof(Job));
    g_autoptr(GArray) busy = g_array_new(FALSE, FALSE, sizeof(Job));
    for (guint i = 0; i < plans->len; i++) {
        ImgPlan *plan = plans->pdata[i];
        Job job = {session, task, plan, shared, img_plan_describe(plan)};
        json_array_append_new(images, job.result);
        img_json_set(job.result, "verdict", NULL);
        img_json_set(job.result, "digest", NULL);
        img_json_set(job.result, "commit", session->workspace->commit);
        img_command_warn(task, plan->spec);
        if (plan->error)
            continue;
        json_object_set(job.result, "inputs", plan->recipe->inputs);
        g_array_append_val(img_text_is(plan->action, "none") ? idle : busy, job);
    }
    /* More threads than builds, so that some check and push while others build. */
    json_int_t jobs = img_json_int(session->request, "jobs");
    img_parallel(idle->len, IDLE_THREADS, run_job, idle->data);
    img_parallel(busy->len, jobs > 0 ? THREADS_PER_JOB * jobs : DEFAULT_THREADS, run_job,
                 busy->data);
    json_object_set_new(result, "failures", group_failures(images));
    img_command_combine(result, images);
    return TRUE;
}
