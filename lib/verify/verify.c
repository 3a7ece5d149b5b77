#include "verify/verify.h"

#include "core/text.h"
#include "core/units.h"
#include "verify/compare.h"
#include "verify/fleet.h"
#include "verify/probe.h"
#include "verify/suite.h"
#include "verify/variables.h"

enum { NONCE_LIMIT = 60000, PROOF_TERMS = 256, PROOF_MODULUS = 65521, PROBE_JOB_LIMIT_S = 300 };

/* Jobs of the probe's that are no checks, and the checks that are not the probe's. */
static const ImgCheck USUAL = {IMG_USUAL_START, .seconds = PROBE_JOB_LIMIT_S};
static const ImgCheck SURVEY = {"@survey", .seconds = PROBE_JOB_LIMIT_S};
static const ImgCheck INVENTORY = {"@inventory", .seconds = PROBE_JOB_LIMIT_S};
static const ImgCheck FLEET = {.id = IMG_FLEET_CHECK};
static const ImgCheck REGRESSIONS = {.id = IMG_REGRESSIONS_CHECK};

typedef struct {
    const ImgVerify *verify;
    ImgTask *task;
    guint32 nonce;
    GBytes *probe;
    ImgMap *variables;
    GPtrArray *checks;       /* Of ImgCheck: all that the image has. */
    GPtrArray *runs;         /* Of ImgCheckRun, in the order of the report. */
    const ImgGpuAccess *gpu; /* Once one has been attached. */
} Runner;

typedef struct {
    const Runner *runner;
    ImgBatch batch;
} Job;

/* What a GPU must make of @nonce: the sum that images/smoke/kernel.cu prints. */
static guint32 expected_proof(guint32 nonce)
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
    img_array_free(runner->checks);
    img_map_free(runner->variables);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Runner, runner_clear)

static Runner runner_start(ImgTask *task, const ImgVerify *verify)
{
    guint32 nonce = g_random_int_range(1, NONCE_LIMIT);
    ImgMap *variables = img_variables_make(verify->workspace, verify->spec, verify->image, nonce);
    img_variables_add_baseline(variables, verify->baseline);
    return (Runner){verify, task, nonce, .variables = variables, .runs = img_array_new(run_free)};
}

static ImgCheckRun *add_run(Runner *runner, const ImgCheck *check)
{
    ImgCheckRun *run = img_new(ImgCheckRun, .check = check);

    g_ptr_array_add(runner->runs, run);
    return run;
}

static const ImgCheckRun *find_run(const Runner *runner, const char *id)
{
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        if (img_text_is(run->check->id, id))
            return run;
    }
    return NULL;
}

static const char *waiver_of(const Runner *runner, const char *id)
{
    return img_map_get(runner->verify->spec->entry->waive, id);
}

static ImgCheckStatus status_of(const Runner *runner, const ImgCheckRun *run)
{
    return img_report_status(run->report, waiver_of(runner, run->check->id));
}

static gboolean is_shown(const ImgCheckRun *run)
{
    return run->report && *run->check->id != '@';
}

static void job_clear(gpointer job)
{
    g_ptr_array_unref(((Job *)job)->batch.runs);
}

static void say_status(const Runner *runner, const ImgCheckRun *run)
{
    if (is_shown(run) && !runner->verify->is_baseline)
        img_task_say(runner->task, IMG_EVENT_STEP, "%s: %s", run->check->id,
                     img_check_status_name(status_of(runner, run)));
}

static gboolean run_job(gsize index, void *data, GError **error)
{
    Job *job = (Job *)data + index;
    const Runner *runner = job->runner;
    if (!img_gate_enter(runner->verify->containers, runner->task, error))
        return FALSE;
    gboolean ran = img_batch_run(runner->task, &job->batch, error);
    /* A container can lose its GPU when the host's services reload; a fresh one has it again. */
    if (!ran && job->batch.gpu && img_error_is(*error, IMG_ERROR_UNAVAILABLE)) {
        g_clear_error(error);
        ran = img_batch_run(runner->task, &job->batch, error);
    }
    img_gate_leave(runner->verify->containers);
    img_foreach (const ImgCheckRun *, run, ran ? job->batch.runs : NULL) {
        if (!img_compare_is_start(run->check->id))
            say_status(runner, run);
    }
    return ran;
}

static int longest_first(gconstpointer a, gconstpointer b)
{
    gint64 one = img_batch_seconds(&((const Job *)a)->batch),
           other = img_batch_seconds(&((const Job *)b)->batch);
    return (one < other) - (one > other);
}

/* Each script gets a container, and the probe's own checks mostly share one. */
static GArray *make_jobs(const Runner *runner, gboolean on_gpu)
{
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(Job));
    g_array_set_clear_func(jobs, job_clear);
    GPtrArray *shared = NULL;
    img_foreach (ImgCheckRun *, run, runner->runs) {
        if (run->report || run->check->gpu != on_gpu)
            continue;
        gboolean is_alone = img_batch_is_for_one(run->check);
        GPtrArray *runs = is_alone ? NULL : shared;
        if (!runs) {
            runs = g_ptr_array_new();
            Job job = {runner,
                       {runner->verify, runner->probe, runner->variables, runner->gpu, runs}};
            g_array_append_val(jobs, job);
        }
        shared = is_alone ? shared : runs;
        g_ptr_array_add(runs, run);
    }
    g_array_sort(jobs, longest_first);
    return jobs;
}

static gboolean run_all(const Runner *runner, gboolean on_gpu, GError **error)
{
    g_autoptr(GArray) jobs = make_jobs(runner, on_gpu);
    return img_parallel_try(jobs->len, on_gpu ? 1 : jobs->len, run_job, jobs->data, error);
}

/* Only our own checks count: a user's cannot vouch for the GPU. */
static const char *find_fact(const Runner *runner, const char *name)
{
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        const char *value = run->report ? img_map_get(run->report->facts, name) : NULL;
        if (value && !run->check->own)
            return value;
    }
    return NULL;
}

static gboolean has_failed(const Runner *runner)
{
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        if (is_shown(run) && status_of(runner, run) == IMG_CHECK_FAILED)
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

static gboolean has_gpu_check(const Runner *runner, gboolean own)
{
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        if (run->check->gpu && (run->check->own != NULL) == own)
            return TRUE;
    }
    return FALSE;
}

static void skip(ImgCheckRun *run, const char *reason)
{
    run->report = img_report_new();
    run->report->skipped = g_strdup(reason);
}

static void skip_the_rest(const Runner *runner, const char *reason)
{
    img_foreach (ImgCheckRun *, run, runner->runs) {
        if (!run->report)
            skip(run, reason);
    }
}

static void skip_what_cannot_run(const Runner *runner)
{
    img_foreach (ImgCheckRun *, run, runner->runs) {
        const ImgCheckRun *before = find_run(runner, run->check->after);
        if (run->report || run->check->own)
            continue;
        if (!is_gpu_image(runner)) {
            skip(run, "the image has no CUDA");
        } else if (before && before->report &&
                   img_report_status(before->report, NULL) == IMG_CHECK_FAILED) {
            g_autofree char *reason = g_strdup_printf("the check '%s' failed", before->check->id);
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
    const ImgGpuAccess *gpu = verify->find_gpu(runner->task, verify->data, error);
    if (!gpu)
        return FALSE;
    if (gpu->why_not) {
        skip_the_rest(runner, "no GPU here");
        if (verify->gpu_required)
            return img_fail(error, IMG_ERROR_UNAVAILABLE,
                            "a GPU is required, and none can be attached (%s)", gpu->why_not);
        return TRUE;
    }
    if (!img_gate_enter(verify->gpu_turns, runner->task, error))
        return FALSE;
    runner->gpu = gpu;
    gboolean ran = run_all(runner, TRUE, error);
    img_gate_leave(verify->gpu_turns);
    return ran;
}

/* To look only for regressions takes the checks that could show one. */
static gboolean is_chosen(const ImgVerify *verify, const char *id)
{
    if (img_list_has(verify->left_out, id))
        return FALSE;
    return !verify->only || img_list_has(verify->only, id) ||
           (img_list_has(verify->only, REGRESSIONS.id) && verify->baseline &&
            img_map_find(verify->baseline->worked, id));
}

static ImgGpuRoute route_of(const Runner *runner)
{
    return runner->gpu ? runner->gpu->route : IMG_ROUTE_AUTO;
}

static void check_fleet(Runner *runner)
{
    const ImgVerify *verify = runner->verify;
    const ImgMap *variables = verify->image->config.env;
    if (!img_map_get(variables, "NVIDIA_REQUIRE_CUDA") || !is_chosen(verify, FLEET.id))
        return;

    g_autoptr(ImgReport) report = img_report_new();
    img_fleet_check(verify->workspace, verify->spec, variables, report);
    const char *driver_cuda = find_fact(runner, "driver-cuda");
    gboolean unmet = FALSE;
    if (driver_cuda && route_of(runner) != IMG_ROUTE_REQUEST)
        unmet = img_fleet_check_tester(variables, driver_cuda, report);
    if (unmet || verify->spec->fleet->len > 0)
        add_run(runner, &FLEET)->report = g_steal_pointer(&report);
}

static void check_regressions(Runner *runner)
{
    if (!runner->verify->baseline)
        return;
    ImgReport *report = img_compare_with_baseline(runner->verify, runner->runs);
    ImgCheckRun *run = add_run(runner, &REGRESSIONS);
    run->report = report;
    say_status(runner, run);
}

static GPtrArray *gather_results(const Runner *runner)
{
    GPtrArray *results = img_array_new(img_check_result_free);
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        if (is_shown(run))
            g_ptr_array_add(results,
                            img_report_result(run->report, run->check->id,
                                              waiver_of(runner, run->check->id), run->seconds));
    }
    return results;
}

static ImgTestedGpu *describe_gpu(const Runner *runner)
{
    if (!find_fact(runner, "gpu"))
        return NULL;
    ImgTestedGpu *gpu = g_new(ImgTestedGpu, 1);
    *gpu = (ImgTestedGpu){g_strdup(find_fact(runner, "gpu")), g_strdup(find_fact(runner, "driver")),
                          g_strdup(find_fact(runner, "arch")),
                          g_strdup(find_fact(runner, "libcuda")), route_of(runner)};
    return gpu;
}

static void name_failed_checks(const GPtrArray *results, GError **error)
{
    g_autoptr(ImgList) lines = img_list_new();
    img_foreach (const ImgCheckResult *, result, results) {
        if (result->status == IMG_CHECK_FAILED)
            img_list_addf(lines, "the check '%s' failed: %s", result->id, result->detail);
    }
    g_autofree char *message = img_list_join(lines, "\n");
    g_set_error_literal(error, IMG_ERROR, IMG_ERROR_FAILED, message);
}

static ImgVerdict judge(const Runner *runner, const GPtrArray *results, GError **error)
{
    if (has_failed(runner)) {
        name_failed_checks(results, error);
        return IMG_VERDICT_FAILED;
    }
    if (!is_gpu_image(runner))
        return has_gpu_check(runner, TRUE) && !runner->gpu ? IMG_VERDICT_PASSED_WITHOUT_GPU
                                                           : IMG_VERDICT_PASSED;
    if (runner->gpu &&
        img_units_number(find_fact(runner, "proof"), -1) == expected_proof(runner->nonce))
        return IMG_VERDICT_PASSED;
    if (runner->verify->gpu_required && !runner->verify->only) {
        g_set_error_literal(error, IMG_ERROR, IMG_ERROR_UNAVAILABLE,
                            "a GPU is required, and no check brought proof that one did any work");
        return IMG_VERDICT_NONE;
    }
    return IMG_VERDICT_PASSED_WITHOUT_GPU;
}

static gboolean choose_runs(Runner *runner, GError **error)
{
    const ImgVerify *verify = runner->verify;
    runner->checks = img_suite_list(verify->workspace, verify->spec, error);
    if (!runner->checks)
        return FALSE;
    img_list_each (verify->only, id) {
        if (!img_suite_find(runner->checks, id) && !img_suite_is_derived(id))
            return img_fail(error, IMG_ERROR_INVALID, "this image has no check named '%s'", id);
        if (img_text_is(id, REGRESSIONS.id) && !verify->baseline)
            return img_fail(error, IMG_ERROR_INVALID, "the check '%s' needs --against", id);
    }

    gboolean examines = FALSE, starts_otherwise = FALSE;
    img_foreach (const ImgCheck *, check, runner->checks) {
        if (!is_chosen(verify, check->id) || (verify->is_baseline && (check->script || check->gpu)))
            continue;
        add_run(runner, check);
        examines |= !check->script;
        starts_otherwise |= img_compare_is_start(check->id);
    }
    if (starts_otherwise)
        add_run(runner, &USUAL);
    if (!img_spec_has_gpu_code(verify->spec) && (examines || has_gpu_check(runner, FALSE)))
        add_run(runner, &SURVEY);
    if (verify->inventory)
        add_run(runner, &INVENTORY);
    return TRUE;
}

static gboolean run_without_gpu(Runner *runner, GError **error)
{
    const ImgVerify *verify = runner->verify;
    if (verify->is_emulated)
        runner->probe = img_probe_for_image(verify->engine, runner->task,
                                            img_probe_arch(verify->image->architecture), error);
    else
        runner->probe = img_probe_for_engine(verify->engine, runner->task, error);
    if (!runner->probe)
        return FALSE;
    return run_all(runner, FALSE, error);
}

GPtrArray *img_verify_inventory(ImgTask *task, const ImgVerify *verify, GError **error)
{
    g_auto(Runner) runner = runner_start(task, verify);
    const ImgCheckRun *inventory = add_run(&runner, &INVENTORY);
    if (!run_without_gpu(&runner, error))
        return NULL;
    g_autoptr(ImgCheckResult) result = img_report_result(inventory->report, "inventory", NULL, 0);
    if (result->status == IMG_CHECK_FAILED)
        return img_fail_null(error, IMG_ERROR_FAILED, "cannot list the image's packages: %s",
                             result->detail);
    return g_ptr_array_ref(inventory->report->packages);
}

static gboolean run_checks(Runner *runner, GError **error)
{
    if (!run_without_gpu(runner, error))
        return FALSE;
    img_compare_starts(runner->verify, runner->runs);
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        if (img_compare_is_start(run->check->id))
            say_status(runner, run);
    }
    if (runner->verify->is_baseline)
        return TRUE;

    g_autoptr(GError) cause = NULL;
    run_gpu_checks(runner, &cause);
    check_fleet(runner);
    check_regressions(runner);
    if (!cause)
        return TRUE;

    /* What failed without a GPU has failed, whatever becomes of the GPU. */
    if (img_error_status(cause) != IMG_STATUS_UNAVAILABLE || !has_failed(runner))
        return img_pass_on(error, cause);
    skip_the_rest(runner, cause->message);
    return TRUE;
}

ImgOutcome *img_verify_run(ImgTask *task, const ImgVerify *verify)
{
    ImgOutcome *outcome = g_new0(ImgOutcome, 1);
    g_auto(Runner) runner = runner_start(task, verify);
    if (!choose_runs(&runner, &outcome->error))
        return outcome;

    gboolean ran = run_checks(&runner, &outcome->error);
    outcome->checks = gather_results(&runner);
    outcome->worked = img_compare_list_working(runner.runs);
    outcome->gpu = describe_gpu(&runner);
    if (ran)
        outcome->verdict = judge(&runner, outcome->checks, &outcome->error);
    const ImgCheckRun *inventory = find_run(&runner, INVENTORY.id);
    if (outcome->verdict != IMG_VERDICT_NONE && inventory &&
        img_report_status(inventory->report, NULL) != IMG_CHECK_FAILED)
        outcome->packages = g_ptr_array_ref(inventory->report->packages);
    return outcome;
}
