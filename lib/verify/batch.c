#include "verify/batch.h"

#include "core/text.h"
#include "engine/container.h"

/* The probe keeps the checks' time limits itself. Past these, it is the engine that has stopped. */
enum { SCRIPT_GRACE_S = 180, EXAMINATION_LIMIT_S = 4 * 3600 };
enum { EMULATION_FACTOR = 10 };

static ImgCheckRun *first_run(const ImgBatch *batch)
{
    return batch->runs->pdata[0];
}

static const char *script_of(const ImgBatch *batch)
{
    return first_run(batch)->check->script;
}

static gint64 limit_of(const ImgBatch *batch, const ImgCheckRun *run)
{
    return run->check->seconds * (batch->verify->is_emulated ? EMULATION_FACTOR : 1);
}

gboolean img_batch_is_for_one(const ImgCheck *check)
{
    return check->script || img_text_is(check->id, IMG_BARE_CHECK) ||
           img_text_is(check->id, IMG_TESTER_ID);
}

void img_batch_confine(const ImgCheck *check, ImgContainer *container)
{
    if (!check || !img_text_is(check->id, IMG_BARE_CHECK))
        return;
    container->user = IMG_BARE_UID;
    container->only_writable = IMG_CHECKS_FOLDER;
}

gint64 img_batch_seconds(const ImgBatch *batch)
{
    gint64 seconds = 0;
    img_foreach (const ImgCheckRun *, run, batch->runs)
        seconds += limit_of(batch, run);
    return seconds;
}

/* The engine keeps no order between the two streams, so a script's output may follow its end. */
static void take_output(const char *line, void *data)
{
    const ImgBatchReader *reader = data;
    const ImgCheckRun *run = first_run(reader->batch);
    gboolean script = script_of(reader->batch) != NULL;
    const ImgReport *report = script && run->report ? run->report : reader->pending;
    img_lines_keep_tail(report->output, line);
    img_task_say(reader->task, IMG_EVENT_OUTPUT, "[%s] %s", script ? run->check->id : "probe",
                 line);
}

void img_batch_take_result(const char *line, void *data)
{
    ImgBatchReader *reader = data;
    g_auto(GStrv) end = img_text_capture("@end\\t([^\\t]*)\\t([0-9.]*)", line);
    if (g_str_has_prefix(line, "@output\t"))
        take_output(line + strlen("@output\t"), reader);
    else if (!end)
        img_report_take(reader->pending, line);
    for (guint i = 0; end && i < reader->batch->runs->len; i++) {
        ImgCheckRun *run = reader->batch->runs->pdata[i];
        if (run->report || !img_text_is(run->check->id, end[0]))
            continue;
        run->report = reader->pending;
        run->seconds = g_ascii_strtod(end[1], NULL);
        reader->pending = img_report_new();
    }
}

ImgList *img_batch_command(const ImgBatch *batch)
{
    const char *script = script_of(batch);
    const char *verb =
        img_text_is(first_run(batch)->check->id, IMG_TESTER_ID) ? "tester" : "examine";
    ImgList *command = img_list_of("/" IMG_CHECKS_FOLDER "/imgprobe", script ? "script" : verb);
    img_foreach (const ImgCheckRun *, run, batch->runs)
        img_list_addf(command, "%s:%" G_GINT64_FORMAT, run->check->id, limit_of(batch, run));
    if (script) {
        img_list_add(command, first_run(batch)->check->kind);
        img_list_addf(command, "/" IMG_CHECKS_FOLDER "/%s", script);
    }
    return command;
}

ImgMap *img_batch_own_variables(const ImgBatch *batch)
{
    const ImgCheck *check = first_run(batch)->check;
    ImgMap *variables = img_map_new();
    img_map_set(variables, "WANT", check->want);
    img_map_set(variables, "IMGCTL_CHECK", check->own ? check->id : NULL);
    return variables;
}

ImgMap *img_batch_environment(const ImgBatch *batch)
{
    ImgMap *environment = img_batch_own_variables(batch);
    img_map_update(environment, batch->variables);
    if (!batch->gpu) {
        /* Where NVIDIA's runtime is the engine's default, it would otherwise put the driver in. */
        img_map_set(environment, "NVIDIA_VISIBLE_DEVICES", "void");
        return environment;
    }
    img_map_update(environment, batch->gpu->environment);

    /* The mapped driver goes last, so that a libcuda of the image's own still shows itself. */
    const char *ahead =
        img_text_or(img_map_get(batch->verify->image->config.env, "LD_LIBRARY_PATH"), "");
    if (batch->gpu->library_path)
        img_map_setf(environment, "LD_LIBRARY_PATH", "%s%s%s", ahead, *ahead ? ":" : "",
                     batch->gpu->library_path);
    return environment;
}

/* The one way in which an image can keep the probe from starting. */
static gboolean blame_image(const ImgBatch *batch, const GError *cause)
{
    if (!img_error_is(cause, IMG_ERROR_FAILED) && !img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return FALSE;
    if (!img_fault_is(IMG_FAULT_USER_MISSING, cause->message))
        return FALSE;
    img_foreach (ImgCheckRun *, run, batch->runs) {
        run->report = img_report_new();
        img_report_add(run->report, IMG_CHECK_FAILED, cause->message, "/etc/passwd",
                       "containers that do not start", "give the image a user that exists");
    }
    return TRUE;
}

static gboolean check_host(const ImgCheckRun *run, const ImgBatchReader *reader, int exit_code,
                           GError **error)
{
    const char *id = run->check->id;
    id += *id == '@';
    if (!run->report)
        return img_fail(
            error, IMG_ERROR_UNAVAILABLE,
            "the check '%s' proves nothing: its container ended early, with code %d%s%s%s", id,
            exit_code, exit_code == 137 ? ", as when it is killed or memory runs out" : "",
            *reader->pending->output->str ? ": " : "", reader->pending->output->str);
    if (img_report_tells_of(run->report, IMG_FAULT_DISK_FULL_INSIDE))
        return img_fail(
            error, IMG_ERROR_UNAVAILABLE,
            "the engine's disk is full (try 'imgctl prune'), so the check '%s' proves nothing", id);
    const char *host = run->report->host;
    if (run->report->unsuited && !run->check->own)
        return TRUE;
    if (host && run->check->gpu)
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "a fault of the GPU host, not of the image: %s", host);
    if (host)
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "the check '%s' proves nothing: %s", id,
                        host);
    return TRUE;
}

gboolean img_batch_conclude(const ImgBatchReader *reader, int exit_code, GError **error)
{
    img_foreach (const ImgCheckRun *, run, reader->batch->runs) {
        if (!check_host(run, reader, exit_code, error))
            return FALSE;
    }
    return TRUE;
}

void img_batch_forget(const ImgBatch *batch)
{
    img_foreach (ImgCheckRun *, run, batch->runs)
        g_clear_pointer(&run->report, img_report_free);
}

static gboolean run_container(ImgBatchReader *reader, GError **error)
{
    const ImgBatch *batch = reader->batch;
    const ImgVerify *verify = batch->verify;
    const ImgCheck *first = first_run(batch)->check;
    g_autoptr(ImgFileSet) files = img_suite_files(verify->workspace, first, batch->probe, error);
    if (!files)
        return FALSE;
    g_autoptr(ImgList) command = img_batch_command(batch);
    g_autoptr(ImgMap) environment = img_batch_environment(batch);
    g_autoptr(ImgTask) task = img_task_child(
        reader->task, NULL,
        script_of(batch) ? img_batch_seconds(batch) + SCRIPT_GRACE_S : EXAMINATION_LIMIT_S);
    ImgContainer container = {.image = verify->image->id,
                              .owner = verify->owner,
                              .command = command,
                              .environment = environment,
                              .devices = batch->gpu ? &batch->gpu->devices : NULL,
                              .files = files,
                              .take_output = img_batch_take_result,
                              .take_errors = take_output,
                              .data = reader};
    img_batch_confine(first, &container);
    g_autoptr(GError) cause = NULL;
    int exit_code = img_container_run(verify->engine, task, &container, &cause);
    if (cause) {
        img_batch_forget(batch);
        if (blame_image(batch, cause))
            return TRUE;
        if (img_task_check(reader->task, NULL) &&
            img_error_status(cause) != IMG_STATUS_UNAVAILABLE &&
            !img_error_is(cause, IMG_ERROR_INVALID))
            cause->code = IMG_ERROR_UNAVAILABLE;
        g_prefix_error(&cause, "cannot run the check '%s': ", first->id);
        return img_pass_on(error, cause);
    }
    return img_batch_conclude(reader, exit_code, error);
}

gboolean img_batch_run(ImgTask *task, const ImgBatch *batch, GError **error)
{
    ImgBatchReader reader = {batch, task, img_report_new()};
    gboolean ran = run_container(&reader, error);
    img_report_free(reader.pending);
    if (!ran)
        img_batch_forget(batch);
    return ran;
}
