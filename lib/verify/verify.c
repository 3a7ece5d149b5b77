#include "verify/verify.h"

#include "core/text.h"
#include "verify/compare.h"
#include "verify/fleet.h"
#include "verify/gpustage.h"
#include "verify/probe.h"

enum { PROBE_JOB_LIMIT_S = 300 };

/* Jobs of the probe's that are no checks, and the checks that are not the probe's. */
static const ImgCheck USUAL = {IMG_USUAL_START, .seconds = PROBE_JOB_LIMIT_S};
static const ImgCheck NEEDS = {"@needs", .seconds = PROBE_JOB_LIMIT_S};
static const ImgCheck INVENTORY = {"@inventory", .seconds = PROBE_JOB_LIMIT_S};
static const ImgCheck FLEET = {.id = IMG_FLEET_CHECK};
static const ImgCheck REGRESSIONS = {.id = IMG_REGRESSIONS_CHECK};

/* To look only for regressions takes the checks that could show one. */
static gboolean is_chosen(const ImgVerify *verify, const char *id)
{
    if (img_list_has(verify->left_out, id))
        return FALSE;
    if (verify->only_needs)
        return img_text_is(id, "framework");
    return !verify->only || img_list_has(verify->only, id) ||
           (img_list_has(verify->only, REGRESSIONS.id) && verify->baseline &&
            img_map_find(verify->baseline->worked, id));
}

static void check_fleet(ImgRunner *runner)
{
    const ImgVerify *verify = runner->verify;
    const ImgMap *variables = verify->image->config.env;
    if (!img_map_get(variables, "NVIDIA_REQUIRE_CUDA") || !is_chosen(verify, FLEET.id))
        return;

    g_autoptr(ImgReport) report = img_report_new();
    img_fleet_check(verify->workspace, verify->spec, variables, report);
    const char *driver_cuda = img_runner_fact(runner, "driver-cuda");
    gboolean unmet = FALSE;
    if (driver_cuda && runner->used_gpu)
        unmet = img_fleet_check_tester(variables, driver_cuda, report);
    if (unmet || verify->spec->fleet->len > 0)
        img_runner_add(runner, &FLEET)->report = g_steal_pointer(&report);
}

static void check_regressions(ImgRunner *runner)
{
    if (!runner->verify->baseline)
        return;
    ImgReport *report = img_compare_with_baseline(runner->verify, runner->runs);
    ImgCheckRun *run = img_runner_add(runner, &REGRESSIONS);
    run->report = report;
    img_runner_say(runner, run);
}

static GPtrArray *gather_results(const ImgRunner *runner)
{
    GPtrArray *results = img_array_new(img_check_result_free);
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        if (img_runner_shows(run))
            g_ptr_array_add(results, img_report_result(run->report, run->check->id,
                                                       img_runner_waiver(runner, run->check->id),
                                                       run->seconds));
    }
    return results;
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

static ImgVerdict judge(ImgRunner *runner, const GPtrArray *results, GError **error)
{
    if (img_runner_has_failed(runner)) {
        name_failed_checks(results, error);
        return IMG_VERDICT_FAILED;
    }
    return img_gpu_stage_judge(runner, error);
}

static gboolean choose_runs(ImgRunner *runner, GError **error)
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
        if (verify->visit && !check->gpu)
            continue;
        img_runner_add(runner, check);
        examines |= !check->script || (check->gpu && !check->own);
        starts_otherwise |= img_compare_is_start(check->id);
    }
    if (starts_otherwise)
        img_runner_add(runner, &USUAL);
    if ((examines || verify->only_needs) && !verify->visit && !verify->is_baseline)
        img_runner_add(runner, &NEEDS);
    if (verify->inventory)
        img_runner_add(runner, &INVENTORY);
    return TRUE;
}

static gboolean run_without_gpu(ImgRunner *runner, GError **error)
{
    const ImgVerify *verify = runner->verify;
    const char *arch = img_probe_arch(verify->image->architecture);
    if (!verify->engine)
        runner->probe = img_probe_for_processor(arch, error);
    else if (verify->is_emulated)
        runner->probe = img_probe_for_image(verify->engine, runner->task, arch, error);
    else
        runner->probe = img_probe_for_engine(verify->engine, runner->task, error);
    if (!runner->probe)
        return FALSE;
    g_autoptr(GPtrArray) batches = img_runner_batches(runner, FALSE);
    return img_runner_run(runner, batches, error);
}

GPtrArray *img_verify_inventory(ImgTask *task, const ImgVerify *verify, GError **error)
{
    g_auto(ImgRunner) runner = img_runner_start(task, verify);
    const ImgCheckRun *inventory = img_runner_add(&runner, &INVENTORY);
    if (!run_without_gpu(&runner, error))
        return NULL;
    g_autoptr(ImgCheckResult) result = img_report_result(inventory->report, "inventory", NULL, 0);
    if (result->status == IMG_CHECK_FAILED)
        return img_fail_null(error, IMG_ERROR_FAILED, "cannot list the image's packages: %s",
                             result->detail);
    return g_ptr_array_ref(inventory->report->packages);
}

static gboolean run_checks(ImgRunner *runner, GError **error)
{
    if (!run_without_gpu(runner, error))
        return FALSE;
    img_compare_starts(runner->verify, runner->runs);
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        if (img_compare_is_start(run->check->id))
            img_runner_say(runner, run);
    }
    if (runner->verify->is_baseline)
        return TRUE;

    g_autoptr(GError) cause = NULL;
    img_gpu_stage_run(runner, &cause);
    if (!runner->verify->visit)
        check_fleet(runner);
    check_regressions(runner);
    if (!cause)
        return TRUE;

    /* What failed without a GPU has failed, whatever becomes of the GPU. */
    if (img_error_status(cause) != IMG_STATUS_UNAVAILABLE || !img_runner_has_failed(runner))
        return img_pass_on(error, cause);
    img_runner_skip_the_rest(runner, cause->message);
    return TRUE;
}

ImgOutcome *img_verify_run(ImgTask *task, const ImgVerify *verify)
{
    ImgOutcome *outcome = g_new0(ImgOutcome, 1);
    g_auto(ImgRunner) runner = img_runner_start(task, verify);
    if (!choose_runs(&runner, &outcome->error))
        return outcome;

    gboolean ran = run_checks(&runner, &outcome->error);
    outcome->checks = gather_results(&runner);
    outcome->worked = img_compare_list_working(runner.runs);
    outcome->gpu = img_gpu_stage_describe(&runner);
    if (ran)
        outcome->verdict = judge(&runner, outcome->checks, &outcome->error);
    outcome->unsuited = g_strdup(runner.unsuited);
    if (!verify->visit && img_gpu_stage_has_code(&runner))
        outcome->needs = img_runner_needs(&runner);
    const ImgCheckRun *inventory = img_runner_find(&runner, INVENTORY.id);
    if (outcome->verdict != IMG_VERDICT_NONE && inventory &&
        img_report_status(inventory->report, NULL) != IMG_CHECK_FAILED)
        outcome->packages = g_ptr_array_ref(inventory->report->packages);
    return outcome;
}
