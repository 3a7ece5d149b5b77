#include "verify/verify.h"

#include "core/text.h"
#include "core/units.h"
#include "registry/registry.h"
#include "verify/batch.h"
#include "verify/fleet.h"
#include "verify/probe.h"
#include "verify/suite.h"
#include "verify/variables.h"

enum { NONCE_LIMIT = 60000, PROOF_TERMS = 256, PROOF_MODULUS = 65521 };

typedef struct {
    const ImgVerify *verify;
    ImgTask *task;
    guint32 nonce;
    GBytes *probe;
    json_t *checks, *variables;
    GPtrArray *runs;   /* Of ImgCheckRun, in the order of the report. */
    const json_t *gpu; /* Once one has been attached. */
} Runner;

typedef struct {
    const Runner *runner;
    ImgBatch batch;
    GError *error;
} Job;

guint32 img_verify_proof(guint32 nonce)
{
    guint32 sum = 0;
    for (guint32 i = 0; i < PROOF_TERMS; i++)
        sum += (nonce + i) * (nonce + i) % PROOF_MODULUS;
    return sum;
}

static void run_free(gpointer data)
{
    ImgCheckRun *run = data;
    g_clear_pointer(&run->report, img_report_free);
    g_free(run);
}

static void runner_clear(Runner *runner)
{
    g_ptr_array_unref(runner->runs);
    g_bytes_unref(runner->probe);
    json_decref(runner->checks);
    json_decref(runner->variables);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Runner, runner_clear)

static Runner runner_start(ImgTask *task, const ImgVerify *verify)
{
    guint32 nonce = g_random_int_range(1, NONCE_LIMIT);
    return (Runner){verify,
                    task,
                    nonce,
                    .checks = json_array(),
                    .variables =
                        img_variables_make(verify->workspace, verify->spec, verify->image, nonce),
                    .runs = g_ptr_array_new_with_free_func(run_free)};
}

/* Takes @check. */
static ImgCheckRun *add_run(Runner *runner, json_t *check)
{
    ImgCheckRun *run = g_new0(ImgCheckRun, 1);
    run->check = check;
    json_array_append_new(runner->checks, check);
    g_ptr_array_add(runner->runs, run);
    return run;
}

static const char *id_of(const ImgCheckRun *run)
{
    return img_json_text(run->check, "id");
}

static const ImgCheckRun *find_run(const Runner *runner, const char *id)
{
    for (guint i = 0; i < runner->runs->len; i++) {
        if (img_text_is(id_of(runner->runs->pdata[i]), id))
            return runner->runs->pdata[i];
    }
    return NULL;
}

static const char *waiver_of(const Runner *runner, const char *id)
{
    return img_json_text(runner->verify->spec->entry, "waive", id);
}

static gboolean is_shown(const ImgCheckRun *run)
{
    return run->report && *id_of(run) != '@';
}

static void run_job(gsize index, void *data)
{
    Job *job = (Job *)data + index;
    const Runner *runner = job->runner;
    if (!img_gate_enter(runner->verify->containers, runner->task, &job->error))
        return;
    gboolean ran = img_batch_run(runner->task, &job->batch, &job->error);
    /* A container can lose its GPU when the host's services reload; a fresh one has it again. */
    if (!ran && job->batch.gpu && img_error_is(job->error, IMG_ERROR_UNAVAILABLE)) {
        g_clear_error(&job->error);
        ran = img_batch_run(runner->task, &job->batch, &job->error);
    }
    img_gate_leave(runner->verify->containers);
    for (guint i = 0; ran && i < job->batch.runs->len; i++) {
        const ImgCheckRun *run = job->batch.runs->pdata[i];
        if (is_shown(run))
            img_task_say(runner->task, IMG_EVENT_STEP, "%s: %s", id_of(run),
                         img_report_status(run->report, waiver_of(runner, id_of(run))));
    }
}

static int longest_first(gconstpointer a, gconstpointer b)
{
    gint64 one = img_batch_seconds(&((const Job *)a)->batch),
           other = img_batch_seconds(&((const Job *)b)->batch);
    return (one < other) - (one > other);
}

/* Each script gets a container, and the probe's own checks share one. */
static GArray *make_jobs(const Runner *runner, gboolean on_gpu)
{
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(Job));
    GPtrArray *shared = NULL;
    for (guint i = 0; i < runner->runs->len; i++) {
        ImgCheckRun *run = runner->runs->pdata[i];
        if (run->report || img_json_flag(run->check, "gpu") != on_gpu)
            continue;
        gboolean script = img_json_text(run->check, "script") != NULL;
        GPtrArray *runs = script ? NULL : shared;
        if (!runs) {
            runs = g_ptr_array_new();
            Job job = {runner,
                       {runner->verify, runner->probe, runner->variables, runner->gpu, runs},
                       NULL};
            g_array_append_val(jobs, job);
        }
        shared = script ? shared : runs;
        g_ptr_array_add(runs, run);
    }
    g_array_sort(jobs, longest_first);
    return jobs;
}

static gboolean run_all(const Runner *runner, gboolean on_gpu, GError **error)
{
    g_autoptr(GArray) jobs = make_jobs(runner, on_gpu);
    img_parallel(jobs->len, on_gpu ? 1 : jobs->len, run_job, jobs->data);
    g_autoptr(GError) first = NULL;
    for (guint i = 0; i < jobs->len; i++) {
        img_error_keep_first(&first, g_array_index(jobs, Job, i).error);
        g_ptr_array_unref(g_array_index(jobs, Job, i).batch.runs);
    }
    return !first || img_pass_on(error, first);
}

/* Only our own checks count: a user's cannot vouch for the GPU. */
static const char *find_fact(const Runner *runner, const char *name)
{
    for (guint i = 0; i < runner->runs->len; i++) {
        const ImgCheckRun *run = runner->runs->pdata[i];
        const char *value =
            run->report ? img_json_text(img_report_said(run->report), "facts", name) : NULL;
        if (value && !json_object_get(run->check, "custom"))
            return value;
    }
    return NULL;
}

static gboolean has_failed(const Runner *runner)
{
    for (guint i = 0; i < runner->runs->len; i++) {
        const ImgCheckRun *run = runner->runs->pdata[i];
        if (is_shown(run) &&
            img_text_is(img_report_status(run->report, waiver_of(runner, id_of(run))), "failed"))
            return TRUE;
    }
    return FALSE;
}

/* An image whose name has no CUDA may hold some that it never uses. A waiver says so. */
static gboolean is_gpu_image(const Runner *runner)
{
    if (img_spec_has_gpu_code(runner->verify->spec))
        return TRUE;
    return (find_fact(runner, "cuda") || find_fact(runner, "has-cuda")) &&
           !waiver_of(runner, "gpu-runtime");
}

static gboolean has_gpu_check(const Runner *runner, gboolean custom)
{
    for (guint i = 0; i < runner->runs->len; i++) {
        const json_t *check = ((ImgCheckRun *)runner->runs->pdata[i])->check;
        if (img_json_flag(check, "gpu") && (json_object_get(check, "custom") != NULL) == custom)
            return TRUE;
    }
    return FALSE;
}

static void skip(ImgCheckRun *run, const char *reason)
{
    run->report = img_report_new();
    img_report_end(run->report, "skipped", reason);
}

static void skip_the_rest(const Runner *runner, const char *reason)
{
    for (guint i = 0; i < runner->runs->len; i++) {
        ImgCheckRun *run = runner->runs->pdata[i];
        if (!run->report)
            skip(run, reason);
    }
}

static void skip_what_cannot_run(const Runner *runner)
{
    for (guint i = 0; i < runner->runs->len; i++) {
        ImgCheckRun *run = runner->runs->pdata[i];
        const ImgCheckRun *before = find_run(runner, img_json_text(run->check, "after"));
        if (run->report || json_object_get(run->check, "custom"))
            continue;
        if (!is_gpu_image(runner)) {
            skip(run, "the image has no CUDA");
        } else if (before && before->report &&
                   img_text_is(img_report_status(before->report, NULL), "failed")) {
            g_autofree char *reason = g_strdup_printf("the check '%s' failed", id_of(before));
            skip(run, reason);
        }
    }
}

static gboolean run_gpu_checks(Runner *runner, GError **error)
{
    const ImgVerify *verify = runner->verify;
    skip_what_cannot_run(runner);
    if (!is_gpu_image(runner) && !has_gpu_check(runner, TRUE))
        return TRUE;
    const json_t *gpu = verify->find_gpu(runner->task, verify->data, error);
    if (!gpu)
        return FALSE;
    const char *why_not = img_json_text(gpu, "why_not");
    if (why_not) {
        skip_the_rest(runner, "no GPU here");
        return !verify->gpu_required ||
               img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "a GPU is required, and none can be attached (%s)", why_not);
    }
    if (!img_gate_enter(verify->gpu_turns, runner->task, error))
        return FALSE;
    runner->gpu = gpu;
    gboolean ran = run_all(runner, TRUE, error);
    img_gate_leave(verify->gpu_turns);
    return ran;
}

static void check_fleet(Runner *runner)
{
    const ImgVerify *verify = runner->verify;
    g_autoptr(json_t) variables =
        img_image_environment(img_json_get(verify->image, "Config", "Env"));
    const char *driver_cuda = find_fact(runner, "driver-cuda");
    if (!img_json_text(variables, "NVIDIA_REQUIRE_CUDA") ||
        (verify->only && !img_json_has(verify->only, "fleet")))
        return;
    g_autoptr(ImgReport) report = img_report_new();
    img_fleet_check(verify->workspace, verify->spec, variables, report);
    gboolean unmet = driver_cuda && !img_json_is(runner->gpu, "route", "request") &&
                     img_fleet_check_tester(variables, driver_cuda, report);
    if (unmet || json_array_size(verify->spec->fleet) > 0)
        add_run(runner, json_pack("{ss}", "id", "fleet"))->report = g_steal_pointer(&report);
}

static void describe(const Runner *runner, json_t *result)
{
    json_t *checks = json_array();
    json_object_set_new(result, "checks", checks);
    for (guint i = 0; i < runner->runs->len; i++) {
        const ImgCheckRun *run = runner->runs->pdata[i];
        if (!is_shown(run))
            continue;
        json_t *check = img_report_result(run->report, id_of(run), waiver_of(runner, id_of(run)));
        json_object_set_new(check, "seconds", json_real(run->seconds));
        json_array_append_new(checks, check);
    }
    if (find_fact(runner, "gpu"))
        json_object_set_new(result, "gpu",
                            json_pack("{ss ss? ss? ss? sO?}", "name", find_fact(runner, "gpu"),
                                      "driver", find_fact(runner, "driver"), "arch",
                                      find_fact(runner, "arch"), "libcuda",
                                      find_fact(runner, "libcuda"), "route",
                                      json_object_get(runner->gpu, "route")));
}

static const char *judge(const Runner *runner, GError **error)
{
    if (has_failed(runner))
        return "failed";
    if (!is_gpu_image(runner))
        return has_gpu_check(runner, TRUE) && !runner->gpu ? "passed-without-gpu" : "passed";
    if (runner->gpu &&
        img_units_number(find_fact(runner, "proof"), -1) == img_verify_proof(runner->nonce))
        return "passed";
    if (runner->verify->gpu_required && !runner->verify->only)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                             "a GPU is required, and no check brought proof that one did any work");
    return "passed-without-gpu";
}

static gboolean choose_runs(Runner *runner, GError **error)
{
    const ImgVerify *verify = runner->verify;
    g_autoptr(json_t) checks = img_suite_list(verify->workspace, verify->spec, error);
    if (!checks)
        return FALSE;
    img_json_each (verify->only, id) {
        if (!img_json_find(checks, "id", json_string_value(id)) &&
            !img_text_is(json_string_value(id), "fleet"))
            return img_fail(error, IMG_ERROR_INVALID, "this image has no check named '%s'",
                            json_string_value(id));
    }
    gboolean examines = FALSE;
    img_json_each (checks, check) {
        if (verify->only && !img_json_has(verify->only, img_json_text(check, "id")))
            continue;
        add_run(runner, json_incref(check));
        examines |= !img_json_text(check, "script");
    }
    if (!img_spec_has_gpu_code(verify->spec) && (examines || has_gpu_check(runner, FALSE)))
        add_run(runner, img_suite_probe_job("@survey"));
    return TRUE;
}

static json_t *packages_of(const ImgCheckRun *inventory)
{
    return json_incref(json_object_get(img_report_said(inventory->report), "packages"));
}

json_t *img_verify_inventory(ImgTask *task, const ImgVerify *verify, GError **error)
{
    g_auto(Runner) runner = runner_start(task, verify);
    const ImgCheckRun *inventory = add_run(&runner, img_suite_probe_job("@inventory"));
    runner.probe = img_probe_for_engine(verify->engine, task, error);
    if (!runner.probe || !run_all(&runner, FALSE, error))
        return NULL;
    g_autoptr(json_t) result = img_report_result(inventory->report, "inventory", NULL);
    if (img_json_is(result, "status", "failed"))
        return img_fail_null(error, IMG_ERROR_FAILED, "cannot list the image's packages: %s",
                             img_json_text(result, "detail"));
    return packages_of(inventory);
}

gboolean img_verify_run(ImgTask *task, const ImgVerify *verify, json_t *result, GError **error)
{
    json_object_set_new(result, "verdict", json_null());
    g_auto(Runner) runner = runner_start(task, verify);
    if (!choose_runs(&runner, error))
        return FALSE;
    const ImgCheckRun *inventory =
        verify->inventory ? add_run(&runner, img_suite_probe_job("@inventory")) : NULL;
    runner.probe = img_probe_for_engine(verify->engine, task, error);
    if (!runner.probe || !run_all(&runner, FALSE, error)) {
        describe(&runner, result);
        return FALSE;
    }
    g_autoptr(GError) cause = NULL;
    run_gpu_checks(&runner, &cause);
    check_fleet(&runner);
    /* What failed without a GPU has failed, whatever becomes of the GPU. */
    if (cause && img_error_status(cause) == IMG_STATUS_UNAVAILABLE && has_failed(&runner)) {
        skip_the_rest(&runner, cause->message);
        g_clear_error(&cause);
    }
    describe(&runner, result);
    const char *verdict = cause ? NULL : judge(&runner, &cause);
    if (!verdict)
        return img_pass_on(error, cause);
    img_json_set(result, "verdict", verdict);
    if (inventory)
        json_object_set_new(result, "packages", packages_of(inventory));
    return TRUE;
}
