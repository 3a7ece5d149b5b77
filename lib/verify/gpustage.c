#include "verify/gpustage.h"

#include "core/text.h"
#include "core/units.h"
#include "spec/machines.h"
#include "verify/carry.h"

enum { PROOF_TERMS = 256, PROOF_MODULUS = 65521, TESTER_LIMIT_S = 300 };

const ImgCheck IMG_TESTER_JOB = {IMG_TESTER_ID, TESTER_LIMIT_S, .gpu = TRUE};

/* What a GPU must make of @nonce: the sum that images/smoke/kernel.cu prints. */
static guint32 expected_proof(guint32 nonce)
{
    guint32 sum = 0;
    for (guint32 i = 0; i < PROOF_TERMS; i++)
        sum += (nonce + i) * (nonce + i) % PROOF_MODULUS;
    return sum;
}

/* An image whose name has no CUDA may hold some that it never uses. A waiver says so. */
gboolean img_gpu_stage_has_code(const ImgRunner *runner)
{
    const ImgVerify *verify = runner->verify;
    if (img_spec_has_gpu_code(verify->spec))
        return TRUE;
    if (verify->visit)
        return verify->visit->needs != NULL;
    return (img_runner_fact(runner, "cuda") || img_runner_fact(runner, "has-cuda")) &&
           !img_runner_waiver(runner, "gpu-runtime");
}

static gboolean has_own_check(const ImgRunner *runner)
{
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        if (run->check->gpu && run->check->own)
            return TRUE;
    }
    return FALSE;
}

static gboolean failed_before(const ImgRunner *runner, const char *id)
{
    const ImgCheckRun *before = img_runner_find(runner, id);
    if (runner->verify->visit)
        return img_list_has(runner->verify->visit->waived, id);
    return before && before->report && img_report_status(before->report, NULL) == IMG_CHECK_FAILED;
}

static void skip_what_cannot_run(const ImgRunner *runner)
{
    img_foreach (ImgCheckRun *, run, runner->runs) {
        if (run->report || run->check->own)
            continue;
        if (!img_gpu_stage_has_code(runner)) {
            img_runner_skip(run, "the image has no CUDA");
        } else if (failed_before(runner, run->check->after)) {
            g_autofree char *reason = g_strdup_printf("the check '%s' failed", run->check->after);
            img_runner_skip(run, reason);
        }
    }
}

static ImgSeenGpu see(const ImgRunner *runner)
{
    return (ImgSeenGpu){img_runner_fact(runner, "arch"), img_runner_fact(runner, "driver-release"),
                        img_runner_fact(runner, "driver-cuda")};
}

/* Sets *@why_not if the GPU is none of the visit's machines. */
static const ImgMachine *identify(const ImgRunner *runner, char **why_not)
{
    const ImgVisit *visit = runner->verify->visit;
    ImgSeenGpu seen = see(runner);
    g_autofree char *mismatch = NULL;
    img_foreach (const ImgMachine *, machine, visit ? visit->machines : NULL) {
        g_free(mismatch);
        mismatch = img_machine_mismatch(runner->verify->workspace, machine, &seen);
        if (!mismatch)
            return machine;
    }
    if (mismatch && why_not)
        *why_not = g_steal_pointer(&mismatch);
    return NULL;
}

/* What the catalog says of a machine has been held against the image already, and may have been
 * allowed. So only what it leaves open counts here. */
static ImgFit find_fit(const ImgRunner *runner)
{
    const ImgVerify *verify = runner->verify;
    const ImgMachine *claimed = identify(runner, NULL);
    ImgSeenGpu seen = see(runner);
    ImgMachine tester = {.attach = IMG_ROUTE_CDI};
    if (!claimed || !claimed->arch)
        tester.arch = (char *)seen.arch;
    if (!claimed || !claimed->driver)
        tester.driver = (char *)img_machine_driver_like(verify->workspace, &seen);
    g_autoptr(GPtrArray) found = img_runner_needs(runner);
    const char *cuda = img_spec_version(verify->spec, "cuda");
    if (found->len == 0)
        img_needs_add(found, "toolkit", "CUDA", img_text_or(cuda, NULL));
    return img_needs_fit(verify->workspace, verify->visit ? verify->visit->needs : found, &tester);
}

static char *never_for(const char *reason)
{
    return g_strconcat("the image was never for this GPU and driver: ", reason, NULL);
}

static const char *find_unsuited(const ImgRunner *runner)
{
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        if (run->report && run->report->unsuited && !run->check->own)
            return run->report->unsuited;
    }
    return NULL;
}

/* Once the GPU is known: whether the checks are to run on it. */
static gboolean admit(void *data)
{
    ImgRunner *runner = data;
    identify(runner, &runner->unsuited);
    if (!runner->unsuited)
        runner->unsuited = g_strdup(find_unsuited(runner));
    g_auto(ImgFit) fit = find_fit(runner);
    if (!runner->unsuited && fit.level == IMG_FIT_NEVER)
        runner->unsuited = never_for(fit.reason);
    return !runner->unsuited;
}

/* Whether a check on the GPU has failed with words that match @pattern. */
static gboolean has_failed_with(const ImgRunner *runner, const char *pattern)
{
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        if (!run->check->gpu || !img_runner_run_failed(runner, run))
            continue;
        img_foreach (const ImgFinding *, finding, run->report->failures) {
            if (img_text_has(pattern, finding->found))
                return TRUE;
        }
    }
    return FALSE;
}

static void discard_reports(const ImgRunner *runner, const char *reason)
{
    img_foreach (ImgCheckRun *, run, runner->runs) {
        if (run->check->gpu && run->check != &IMG_TESTER_JOB)
            img_runner_skip(run, reason);
    }
}

/* An image may well work where some of it lacks code, so that is tried. But a failure there, or on
 * a GPU that others have filled, is not the image's. */
static gboolean excuse_failures(ImgRunner *runner, GError **error)
{
    if (!has_failed_with(runner, ""))
        return TRUE;
    g_auto(ImgFit) fit = find_fit(runner);
    if (fit.level >= IMG_FIT_NO_CODE ||
        (fit.level == IMG_FIT_NO_PTX && has_failed_with(runner, "PTX|unsupported toolchain")))
        runner->unsuited = never_for(fit.reason);
    const char *room = img_runner_fact(runner, "crowded");
    if (runner->unsuited || !room)
        return TRUE;
    discard_reports(runner, "other jobs have filled the GPU");
    return img_fail(error, IMG_ERROR_UNAVAILABLE,
                    "a fault of the GPU host, not of the image: other jobs have left only %s",
                    room);
}

/* What comes from another machine is all that there is to go by. */
static void fail_wrong_proofs(const ImgRunner *runner)
{
    guint32 expected = expected_proof(runner->nonce);
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        const char *proof = run->report ? img_map_get(run->report->facts, "proof") : NULL;
        if (!proof || run->check->own || img_units_number(proof, -1) == expected)
            continue;
        g_autofree char *found =
            g_strdup_printf("the GPU gave %s where %u is right", proof, expected);
        img_report_add(run->report, IMG_CHECK_FAILED, found, NULL, "wrong numbers", NULL);
    }
}

static gboolean was_missed(const ImgRunner *runner, const ImgNeed *need)
{
    g_autofree char *fact = g_strconcat("found-", need->what, NULL);
    g_autoptr(ImgList) found = img_list_split(img_runner_fact(runner, "found-frameworks"), " ");
    if (img_text_is(need->kind, "cuda"))
        return found->len > 0 && !img_list_has(found, need->what);
    return img_text_is(need->kind, "has") && img_text_is(img_runner_fact(runner, fact), "no");
}

/* A machine may run the image as a user who cannot see all of it. Then that part is untested. */
static char *explain_unseen(const ImgRunner *runner)
{
    img_foreach (const ImgNeed *, need, runner->verify->visit->needs) {
        if (was_missed(runner, need))
            return g_strdup_printf("the user that it runs the image as cannot find the image's %s; "
                                   "let every user read that",
                                   need->what);
    }
    return NULL;
}

static gboolean run_in_turn(ImgRunner *runner, GError **error)
{
    g_autoptr(GPtrArray) batches = img_runner_batches(runner, TRUE);
    const ImgBatch *first = img_at(batches, 0);
    if (first && ((ImgCheckRun *)first->runs->pdata[0])->check == &IMG_TESTER_JOB) {
        g_autoptr(GPtrArray) alone = g_ptr_array_new();
        g_ptr_array_add(alone, (gpointer)first);
        if (!img_runner_run(runner, alone, error))
            return FALSE;
        if (!admit(runner))
            return TRUE;
        g_ptr_array_remove_index(batches, 0);
    }
    return img_runner_run(runner, batches, error);
}

static gboolean run_in_engine(ImgRunner *runner, GError **error)
{
    const ImgVerify *verify = runner->verify;
    const ImgGpuAccess *gpu = verify->find_gpu(runner->task, verify->data, error);
    if (!gpu)
        return FALSE;
    if (gpu->why_not) {
        img_runner_skip_the_rest(runner, "no GPU here");
        if (verify->gpu_required)
            return img_fail(error, IMG_ERROR_UNAVAILABLE,
                            "a GPU is required, and none can be attached (%s)", gpu->why_not);
        return TRUE;
    }
    if (verify->gpu_turns && !img_gate_enter(verify->gpu_turns, runner->task, error))
        return FALSE;
    runner->gpu = gpu;
    runner->used_gpu = TRUE;
    gboolean ran = run_in_turn(runner, error);
    if (verify->gpu_turns)
        img_gate_leave(verify->gpu_turns);
    if (!ran && gpu->trouble && !strstr((*error)->message, gpu->trouble))
        img_error_append(error, "; %s", gpu->trouble);
    return ran;
}

static gboolean run_elsewhere(ImgRunner *runner, GError **error)
{
    g_autoptr(GPtrArray) batches = img_runner_batches(runner, TRUE);
    runner->used_gpu = TRUE;
    gboolean ran = img_carry_run(runner->task, batches, admit, runner, error);
    img_foreach (const ImgCheckRun *, run, runner->runs)
        img_runner_say(runner, run);
    return ran;
}

/* An image with no CUDA may have a check of its own for a GPU of any kind. */
static void add_tester_job(ImgRunner *runner)
{
    const ImgVerify *verify = runner->verify;
    if (img_spec_version(verify->spec, "rocm") ||
        !(verify->visit || img_gpu_stage_has_code(runner)))
        return;
    g_ptr_array_insert(runner->runs, 0, img_new(ImgCheckRun, .check = &IMG_TESTER_JOB));
}

static gboolean has_work(const ImgRunner *runner)
{
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        if (run->check->gpu && !run->report)
            return TRUE;
    }
    return FALSE;
}

gboolean img_gpu_stage_run(ImgRunner *runner, GError **error)
{
    const ImgVerify *verify = runner->verify;
    skip_what_cannot_run(runner);
    if (verify->leaves_gpu)
        img_runner_skip_the_rest(runner, "left to the GPU machines");
    if (verify->leaves_gpu || (!img_gpu_stage_has_code(runner) && !has_own_check(runner)))
        return TRUE;
    if (has_work(runner))
        add_tester_job(runner);

    g_autoptr(GError) cause = NULL;
    if (verify->visit && verify->visit->carrier)
        run_elsewhere(runner, &cause);
    else
        run_in_engine(runner, &cause);
    if (cause && img_fault_is(IMG_FAULT_REQUIREMENT_UNMET, cause->message))
        runner->unsuited = never_for(cause->message);
    if (verify->visit)
        fail_wrong_proofs(runner);
    if (verify->visit && !runner->unsuited && !has_failed_with(runner, ""))
        runner->unsuited = explain_unseen(runner);
    if (!runner->unsuited && !excuse_failures(runner, error))
        return FALSE;
    if (!runner->unsuited)
        return cause ? img_pass_on(error, cause) : TRUE;
    runner->used_gpu = FALSE;
    discard_reports(runner, runner->unsuited);
    return img_task_check(runner->task, error);
}

static gboolean has_proof(const ImgRunner *runner)
{
    if (!runner->used_gpu)
        return FALSE;
    if (runner->verify->visit && img_runner_find(runner, IMG_TESTER_ID) &&
        !img_runner_fact(runner, "arch"))
        return FALSE;
    return !img_gpu_stage_has_code(runner) ||
           img_units_number(img_runner_fact(runner, "proof"), -1) == expected_proof(runner->nonce);
}

ImgVerdict img_gpu_stage_judge(ImgRunner *runner, GError **error)
{
    const ImgVerify *verify = runner->verify;
    if ((!img_gpu_stage_has_code(runner) && !has_own_check(runner)) || has_proof(runner))
        return IMG_VERDICT_PASSED;
    if (!verify->gpu_required || verify->leaves_gpu || (verify->only && !runner->unsuited))
        return IMG_VERDICT_PASSED_WITHOUT_GPU;
    g_set_error(error, IMG_ERROR, IMG_ERROR_UNAVAILABLE, "a GPU is required, and %s",
                img_text_or(runner->unsuited, "no check brought proof that one did any work"));
    return IMG_VERDICT_NONE;
}

ImgTestedGpu *img_gpu_stage_describe(const ImgRunner *runner)
{
    ImgSeenGpu seen = see(runner);
    if (!img_runner_fact(runner, "gpu"))
        return NULL;
    return img_new(ImgTestedGpu, g_strdup(img_runner_fact(runner, "gpu")), g_strdup(seen.arch),
                   g_strdup(seen.driver), g_strdup(seen.cuda),
                   g_strdup(img_runner_fact(runner, "libcuda")),
                   runner->gpu ? runner->gpu->route : IMG_ROUTE_AUTO);
}
