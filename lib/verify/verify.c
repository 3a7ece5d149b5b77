#include "verify/verify.h"

#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "engine/container.h"
#include "registry/registry.h"
#include "spec/gpus.h"
#include "verify/fleet.h"
#include "verify/suite.h"

enum { NONCE_LIMIT = 60000, PROOF_TERMS = 256, PROOF_MODULUS = 65521, INVENTORY_LIMIT_S = 120 };

typedef struct {
    const json_t *check;
    ImgTask *task;
    ImgReport *report;
    json_t *result;
    GError *error;
} Run;

typedef struct {
    const ImgVerify *verify;
    ImgTask *task;
    json_t *image_env, *environment;
    GPtrArray *batch; /* Of Run. */
} Runner;

guint32 img_verify_proof(guint32 nonce)
{
    guint32 sum = 0;
    for (guint32 i = 0; i < PROOF_TERMS; i++)
        sum += (nonce + i) * (nonce + i) % PROOF_MODULUS;
    return sum;
}

static void add_architectures(json_t *environment, const ImgVerify *verify, const char *arch_list)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) listed = img_gpus_expand(verify->workspace, arch_list, &cause);
    g_autoptr(json_t) all = listed ? json_incref(listed) : json_array(), fleet = json_array(),
                      compat = json_array();
    img_json_each (verify->spec->fleet, machine) {
        g_autoptr(json_t) archs =
            img_gpus_expand(verify->workspace, img_json_text(machine, "arch"), NULL);
        img_json_each (archs, each) {
            g_autofree char *arch =
                g_strndup(json_string_value(each), strcspn(json_string_value(each), "+"));
            if (!img_json_has(fleet, arch))
                img_json_add(fleet, arch);
            if (!img_json_has(all, arch))
                img_json_add(all, arch);
        }
        if (img_json_flag(machine, "compat"))
            json_array_append(compat, json_object_get(machine, "name"));
    }
    const char *names[] = {"ARCHS", "FLEET_ARCHS", "COMPAT_FOR"};
    const json_t *lists[] = {all, fleet, compat};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *words = img_json_join(lists[i], " ");
        img_json_set(environment, names[i], words);
    }
    img_json_set(environment, "ARCH_LIST_FAULT", cause ? cause->message : "");
}

static json_t *make_environment(const ImgVerify *verify, const json_t *image_env)
{
    const ImgSpec *spec = verify->spec;
    json_t *environment = json_object();
    img_json_set(environment, "WANT_CUDA", img_text_or(img_spec_version(spec, "cuda"), ""));
    img_json_set(environment, "WANT_CUDNN", img_text_or(img_spec_version(spec, "cudnn"), ""));
    img_json_setf(environment, "NONCE", "%d", g_random_int_range(1, NONCE_LIMIT));
    if (spec->system) {
        img_json_setf(environment, "WANT_OS", "%s %s", img_json_text(spec->system, "os"),
                      img_json_text(spec->system, "version"));
        img_json_set(environment, "WANT_ARCH", spec->arch);
    }
    add_architectures(environment, verify, img_json_text(image_env, "TORCH_CUDA_ARCH_LIST"));
    return environment;
}

static void take_line(const char *line, void *data)
{
    Run *run = data;
    if (!img_report_take(run->report, line))
        img_task_say(run->task, "output", "[%s] %s", img_json_text(run->check, "id"), line);
}

static int run_container(const Runner *runner, Run *run, GError **error)
{
    const ImgVerify *verify = runner->verify;
    gboolean on_gpu = img_json_flag(run->check, "gpu");
    g_autoptr(ImgFileSet) files = img_suite_files(verify->workspace, run->check, error);
    if (!files)
        return -1;
    g_autoptr(json_t) environment = json_copy(runner->environment);
    json_object_set(environment, "WANT", json_object_get(run->check, "want"));
    /* Where NVIDIA's runtime is the engine's default, it would otherwise put the driver in. */
    if (!on_gpu)
        img_json_set(environment, "NVIDIA_VISIBLE_DEVICES", "void");
    /* The mapped driver goes last, so that a libcuda of the image's own still shows itself. */
    const char *driver = on_gpu ? img_json_text(verify->gpu, "library_path") : NULL;
    const char *ahead = img_text_or(img_json_text(runner->image_env, "LD_LIBRARY_PATH"), "");
    if (driver)
        img_json_setf(environment, "LD_LIBRARY_PATH", "%s%s%s", ahead, *ahead ? ":" : "", driver);
    g_autoptr(json_t) command =
        json_pack("[s s s+]", "/bin/sh", "/" IMG_CHECKS_FOLDER "/checks/run.sh",
                  "/" IMG_CHECKS_FOLDER "/", img_json_text(run->check, "script"));
    g_autoptr(ImgTask) task =
        img_task_child(runner->task, NULL, img_json_int(run->check, "seconds"));
    run->task = runner->task;
    g_clear_pointer(&run->report, img_report_free);
    run->report = img_report_new();
    ImgContainer container = {img_json_text(verify->image, "Id"),
                              verify->owner,
                              command,
                              environment,
                              on_gpu ? json_object_get(verify->gpu, "host_config") : NULL,
                              files,
                              take_line,
                              run};
    return img_container_run(verify->engine, task, &container, error);
}

/* Turns what stopped a check into a finding, if the image is to blame. */
static gboolean blame_image(const Runner *runner, Run *run, const GError *cause)
{
    if (img_error_is(cause, IMG_ERROR_TIMEOUT) && img_task_check(runner->task, NULL))
        img_report_add(run->report, "failed", cause->message, NULL, "jobs that hang",
                       "find out from the log what hung, or raise the check's time limit");
    else if (img_error_is(cause, IMG_ERROR_FAILED) &&
             img_text_matches(".*(/bin/sh|unable to find user|exec format error).*",
                              cause->message))
        img_report_add(run->report, "failed", cause->message, "/bin/sh",
                       "containers that do not start",
                       "give the image a shell and a user that exists");
    else
        return FALSE;
    return TRUE;
}

static void run_check(const Runner *runner, Run *run)
{
    const char *id = img_json_text(run->check, "id");
    gint64 start = g_get_monotonic_time();
    g_autoptr(GError) cause = NULL;
    int exit_code = run_container(runner, run, &cause);
    /* A container can lose its GPU when the host's services reload; a fresh one has it again. */
    if (!cause && img_json_flag(run->check, "gpu") &&
        img_json_text(img_report_said(run->report), "host"))
        exit_code = run_container(runner, run, &cause);
    if (cause && !blame_image(runner, run, cause)) {
        if (img_error_is(cause, IMG_ERROR_FAILED) || img_error_is(cause, IMG_ERROR_NOT_FOUND))
            cause->code = IMG_ERROR_UNAVAILABLE;
        g_propagate_prefixed_error(&run->error, g_steal_pointer(&cause),
                                   "cannot run the check '%s': ", id);
        return;
    }
    const char *host = img_json_text(img_report_said(run->report), "host");
    if (host && img_json_flag(run->check, "gpu")) {
        g_set_error(&run->error, IMG_ERROR, IMG_ERROR_UNAVAILABLE,
                    "a fault of the GPU host, not of the image: %s", host);
        return;
    }
    run->result = img_report_result(run->report, id, MAX(exit_code, 0),
                                    img_json_text(runner->verify->spec->entry, "waive", id));
    if (img_text_matches(".*No space left on device.*", img_json_text(run->result, "output")) ||
        img_text_matches(".*No space left on device.*", img_json_text(run->result, "detail"))) {
        g_set_error(
            &run->error, IMG_ERROR, IMG_ERROR_UNAVAILABLE,
            "the engine's disk is full (try 'imgctl prune'), so the check '%s' proves nothing", id);
        return;
    }
    json_object_set_new(run->result, "seconds", json_real(img_clock_elapsed(start)));
    img_task_say(runner->task, "step", "%s: %s", id, img_json_text(run->result, "status"));
}

static void run_batch_item(gsize index, void *data)
{
    const Runner *runner = data;
    Run *run = runner->batch->pdata[index];
    if (!img_gate_enter(runner->verify->containers, runner->task, &run->error))
        return;
    run_check(runner, run);
    img_gate_leave(runner->verify->containers);
}

static int longest_first(gconstpointer a, gconstpointer b)
{
    return (int)(img_json_int((*(Run *const *)b)->check, "seconds") -
                 img_json_int((*(Run *const *)a)->check, "seconds"));
}

static gboolean run_batch(Runner *runner, GPtrArray *runs, gboolean on_gpu, GError **error)
{
    g_autoptr(GPtrArray) batch = g_ptr_array_new();
    for (guint i = 0; i < runs->len; i++) {
        if (img_json_flag(((Run *)runs->pdata[i])->check, "gpu") == on_gpu)
            g_ptr_array_add(batch, runs->pdata[i]);
    }
    g_ptr_array_sort(batch, longest_first);
    runner->batch = batch;
    img_parallel(batch->len, on_gpu ? 1 : batch->len, run_batch_item, runner);
    runner->batch = NULL;
    for (guint i = 0; i < batch->len; i++) {
        Run *run = batch->pdata[i];
        if (run->error)
            return img_pass_on(error, run->error);
    }
    return TRUE;
}

static void run_free(gpointer data)
{
    Run *run = data;
    g_clear_pointer(&run->report, img_report_free);
    g_clear_error(&run->error);
    json_decref(run->result);
    g_free(run);
}

static Run *add_run(GPtrArray *runs, const json_t *check)
{
    Run *run = g_new0(Run, 1);
    run->check = check;
    g_ptr_array_add(runs, run);
    return run;
}

/* The facts of our own checks. A user's check cannot vouch for the GPU. */
static json_t *gather_facts(const GPtrArray *runs, gboolean *failed)
{
    json_t *facts = json_object();
    for (guint i = 0; i < runs->len; i++) {
        const Run *run = runs->pdata[i];
        if (run->report && !json_object_get(run->check, "custom"))
            json_object_update(facts, json_object_get(img_report_said(run->report), "facts"));
        *failed |= img_json_is(run->result, "status", "failed");
    }
    return facts;
}

static gboolean needs_gpu(const ImgVerify *verify, const GPtrArray *runs, const json_t *facts)
{
    gboolean needed = img_spec_has_gpu_code(verify->spec) || json_object_get(facts, "cuda");
    for (guint i = 0; i < runs->len; i++) {
        const json_t *check = ((Run *)runs->pdata[i])->check;
        needed |= img_json_flag(check, "gpu") && json_object_get(check, "custom");
    }
    return needed;
}

static gboolean run_gpu_checks(Runner *runner, GPtrArray *runs, GError **error)
{
    const ImgVerify *verify = runner->verify;
    gboolean failed = FALSE;
    g_autoptr(json_t) facts = gather_facts(runs, &failed);
    const char *why_not = img_json_text(verify->gpu, "why_not"),
               *reason = why_not ? "no GPU here" : NULL;
    if (!needs_gpu(verify, runs, facts))
        reason = "the image has no CUDA";
    else if (failed)
        reason = "another check failed";
    else if (why_not && verify->gpu_required)
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "a GPU is required, and none can be attached (%s)", why_not);
    if (!reason) {
        if (!img_gate_enter(verify->gpu_turns, runner->task, error))
            return FALSE;
        gboolean ran = run_batch(runner, runs, TRUE, error);
        img_gate_leave(verify->gpu_turns);
        return ran;
    }
    for (guint i = 0; i < runs->len; i++) {
        Run *run = runs->pdata[i];
        if (!run->result)
            run->result = json_pack("{sO ss ss s[]}", "id", json_object_get(run->check, "id"),
                                    "status", "skipped", "detail", reason, "findings");
    }
    return TRUE;
}

static const char *judge(const Runner *runner, const GPtrArray *runs, json_t *result)
{
    const ImgVerify *verify = runner->verify;
    gboolean failed = FALSE;
    g_autoptr(json_t) facts = gather_facts(runs, &failed);
    if (json_object_get(facts, "gpu"))
        json_object_set_new(result, "gpu",
                            json_pack("{sO sO? sO? sO? sO?}", "name", json_object_get(facts, "gpu"),
                                      "driver", json_object_get(facts, "driver"), "arch",
                                      json_object_get(facts, "arch"), "libcuda",
                                      json_object_get(facts, "libcuda"), "route",
                                      json_object_get(verify->gpu, "route")));
    if (failed)
        return "failed";
    if (!needs_gpu(verify, runs, facts))
        return "passed";
    guint32 nonce = (guint32)img_units_number(img_json_text(runner->environment, "NONCE"), 0);
    gboolean proven =
        img_units_number(img_json_text(facts, "proof"), -1) == img_verify_proof(nonce);
    gboolean only_users_checks = verify->spec->name && !img_spec_has_gpu_code(verify->spec);
    return json_object_get(verify->gpu, "route") && (proven || only_users_checks)
               ? "passed"
               : "passed-without-gpu";
}

static void add_fleet_result(const Runner *runner, GPtrArray *runs)
{
    const ImgVerify *verify = runner->verify;
    const char *requirement = img_json_text(runner->image_env, "NVIDIA_REQUIRE_CUDA");
    if (!requirement || json_array_size(verify->spec->fleet) == 0 ||
        (verify->only && !img_json_has(verify->only, "fleet")))
        return;
    g_autoptr(ImgReport) report = img_report_new();
    img_fleet_check(verify->workspace, verify->spec, requirement, report);
    add_run(runs, NULL)->result =
        img_report_result(report, "fleet", 0, img_json_text(verify->spec->entry, "waive", "fleet"));
}

static gboolean choose_runs(const ImgVerify *verify, const json_t *checks, GPtrArray *runs,
                            GError **error)
{
    img_json_each (verify->only, id) {
        if (!img_json_find(checks, "id", json_string_value(id)) &&
            !img_text_is(json_string_value(id), "fleet"))
            return img_fail(error, IMG_ERROR_INVALID, "this image has no check named '%s'",
                            json_string_value(id));
    }
    img_json_each (checks, check) {
        if (!verify->only || img_json_has(verify->only, img_json_text(check, "id")))
            add_run(runs, check);
    }
    return TRUE;
}

json_t *img_verify_inventory(ImgTask *task, const ImgVerify *verify, GError **error)
{
    g_autoptr(json_t) check = json_pack("{ss ss si}", "id", "inventory", "script",
                                        "checks/inventory.sh", "seconds", INVENTORY_LIMIT_S);
    g_autoptr(json_t) environment = json_object();
    Run run = {.check = check};
    int exit_code = run_container(&(Runner){verify, task, .environment = environment}, &run, error);
    g_autoptr(ImgReport) report = run.report;
    if (exit_code > 0)
        return img_fail_null(error, IMG_ERROR_FAILED,
                             "cannot list the image's packages: exit code %d", exit_code);
    return exit_code == 0 ? json_incref(json_object_get(img_report_said(report), "packages"))
                          : NULL;
}

gboolean img_verify_run(ImgTask *task, const ImgVerify *verify, json_t *result, GError **error)
{
    json_object_set_new(result, "verdict", json_null());
    g_autoptr(json_t) checks = img_suite_list(verify->workspace, verify->spec, error);
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(run_free);
    if (!checks || !choose_runs(verify, checks, runs, error))
        return FALSE;
    g_autoptr(json_t) image_env =
        img_image_environment(img_json_get(verify->image, "Config", "Env"));
    g_autoptr(json_t) environment = make_environment(verify, image_env);
    Runner runner = {verify, task, image_env, environment, NULL};

    gboolean ran = run_batch(&runner, runs, FALSE, error);
    add_fleet_result(&runner, runs);
    ran = ran && run_gpu_checks(&runner, runs, error);
    json_t *results = json_array();
    for (guint i = 0; i < runs->len; i++)
        json_array_append(results, ((Run *)runs->pdata[i])->result);
    json_object_set_new(result, "checks", results);
    if (!ran)
        return FALSE;
    img_json_set(result, "verdict", judge(&runner, runs, result));
    if (verify->inventory)
        json_object_set_new(result, "packages", img_verify_inventory(task, verify, NULL));
    return TRUE;
}
