#include "verify/carry.h"

#include "core/text.h"
#include "core/units.h"
#include "verify/framing.h"

#define STEP_END "@exit\t"

typedef struct {
    ImgTask *task; /* Cancelled once no more is wanted. */
    const GPtrArray *batches;
    gboolean (*admit)(void *data);
    void *data;
    ImgFraming framing;
    guint ended; /* How many batches have. */
    ImgBatchReader reader;
    gboolean is_over;
    GString *unframed; /* The last lines that the runtime itself printed. */
    GError *error;
} Session;

static void session_clear(Session *session)
{
    img_task_free(session->task);
    img_framing_clear(&session->framing);
    img_report_free(session->reader.pending);
    g_string_free(session->unframed, TRUE);
    g_clear_error(&session->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

static void stop(Session *session)
{
    session->is_over = TRUE;
    img_task_cancel(session->task);
}

static void end_batch(Session *session, int exit_code)
{
    if (!img_batch_conclude(&session->reader, exit_code, &session->error) ||
        (session->ended == 0 && !session->admit(session->data))) {
        stop(session);
        return;
    }
    img_report_free(session->reader.pending);
    session->reader.pending = img_report_new();
    session->reader.batch = img_at(session->batches, ++session->ended);
    /* The runtime is left to end by itself, and so to clean up. */
    session->is_over = !session->reader.batch;
}

static void take_line(const char *line, void *data)
{
    Session *session = data;
    g_autofree char *text = NULL;
    if (session->is_over)
        return;
    if (!img_framing_take(&session->framing, line, &text)) {
        img_lines_keep_tail(session->unframed, line);
        img_task_say(session->task, IMG_EVENT_OUTPUT, "%s", line);
    } else if (session->framing.is_broken) {
        g_set_error_literal(&session->error, IMG_ERROR, IMG_ERROR_UNAVAILABLE,
                            "some of the checks' output was lost or changed on its way");
        stop(session);
    } else if (text && g_str_has_prefix(text, STEP_END)) {
        end_batch(session, (int)img_units_number(text + strlen(STEP_END), 1));
    } else if (text) {
        img_batch_take_result(text, &session->reader);
    }
}

/* The number to work on is left to the command, so that the files are the same in each run. */
static ImgFileSet *gather_files(const GPtrArray *batches, GError **error)
{
    const ImgBatch *first = batches->pdata[0];
    const ImgWorkspace *workspace = first->verify->workspace;
    g_autoptr(ImgFileSet) files = img_suite_files(workspace, &(ImgCheck){0}, first->probe, error);
    g_autoptr(json_t) suite =
        json_pack("{so s[]}", "variables", img_json_from_map(first->variables), "steps");
    json_object_del(json_object_get(suite, "variables"), "NONCE");
    img_foreach (const ImgBatch *, batch, batches) {
        const ImgCheck *check = ((const ImgCheckRun *)batch->runs->pdata[0])->check;
        if (!img_suite_add_own_files(files, workspace, check, error))
            return NULL;
        g_autoptr(ImgList) command = img_batch_command(batch);
        g_autoptr(ImgMap) own = img_batch_own_variables(batch);
        json_array_append_new(json_object_get(suite, "steps"),
                              json_pack("{so so}", "command", img_json_from_list(command),
                                        "variables", img_json_from_map(own)));
    }
    g_autofree char *text = img_json_dump(suite);
    img_fileset_add_text(files, IMG_CHECKS_FOLDER "/suite.json", text);
    return g_steal_pointer(&files);
}

static gboolean explain_silence(Session *session, GError *cause, GError **error)
{
    img_batch_forget(session->reader.batch);
    g_autofree char *last = g_strdelimit(g_strstrip(g_strdup(session->unframed->str)), "\n", ' ');
    return img_fail(error, cause ? cause->code : IMG_ERROR_UNAVAILABLE, "%s%s%s",
                    cause ? cause->message : "it ended before the checks did", *last ? ": " : "",
                    last);
}

gboolean img_carry_run(ImgTask *task, const GPtrArray *batches, gboolean (*admit)(void *data),
                       void *data, GError **error)
{
    const ImgBatch *first = img_at(batches, 0);
    g_autoptr(ImgFileSet) files = first ? gather_files(batches, error) : NULL;
    if (!files)
        return !first;
    g_auto(Session) session = {img_task_child(task, NULL, 0),
                               batches,
                               admit,
                               data,
                               img_framing_start(),
                               .reader = {first, task, img_report_new()},
                               .unframed = g_string_new(NULL)};
    g_autoptr(ImgList) command =
        img_list_of(("/" IMG_CHECKS_FOLDER "/imgprobe"), "suite", session.framing.token,
                    img_map_get(first->variables, "NONCE"));
    const ImgCarrier *carrier = first->verify->visit->carrier;
    g_autoptr(GError) cause = NULL;
    carrier->run(session.task, &(ImgCargo){files, command, take_line, &session}, carrier->data,
                 &cause);
    if (!img_task_check(task, error))
        return FALSE;
    if (!session.is_over)
        return explain_silence(&session, cause, error);
    if (session.error)
        img_batch_forget(session.reader.batch);
    return img_error_pass_copy(session.error, error);
}
