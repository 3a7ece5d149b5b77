#include "task/task.h"

#include "core/secrets.h"
#include "core/units.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>

enum { LOG_LIMIT = 64 << 20, PROGRESS_INTERVAL_US = 100000, SLEEP_SLICE_US = 50000 };

struct ImgTask {
    ImgTask *parent;
    ImgEventSink sink;
    void *sink_data;
    char *subject;
    gint64 time_limit;
    _Atomic gint64 deadline;
    atomic_bool cancelled;
    _Atomic gint64 last_progress, logged;
    gboolean background;
    FILE *log;
};

ImgTask *img_task_new(ImgEventSink sink, void *data)
{
    return img_new(ImgTask, .sink = sink, .sink_data = data);
}

ImgTask *img_task_child(ImgTask *parent, const char *subject, gint64 time_limit)
{
    ImgTask *task =
        parent ? img_task_new(parent->sink, parent->sink_data) : img_task_new(NULL, NULL);
    task->parent = parent;
    if (subject)
        task->subject = g_utf8_make_valid(subject, -1);
    else if (parent)
        task->subject = g_strdup(parent->subject);
    task->time_limit = time_limit;
    task->deadline = g_get_monotonic_time() + time_limit * G_USEC_PER_SEC;
    return task;
}

void img_task_free(ImgTask *task)
{
    if (!task)
        return;
    if (task->log)
        (void)fclose(task->log);
    g_free(task->subject);
    g_free(task);
}

void img_task_restart_limit(ImgTask *task, gint64 seconds)
{
    task->deadline = g_get_monotonic_time() + seconds * G_USEC_PER_SEC;
}

void img_task_cancel(ImgTask *task)
{
    task->cancelled = TRUE;
}

gboolean img_task_check(ImgTask *task, GError **error)
{
    for (; task; task = task->parent) {
        if (task->cancelled)
            return img_fail(error, IMG_ERROR_CANCELLED, "cancelled");
        if (task->time_limit && g_get_monotonic_time() > task->deadline) {
            g_autofree char *limit = img_units_duration(task->time_limit);
            return img_fail(error, IMG_ERROR_TIMEOUT, "ended at its time limit of %s", limit);
        }
    }
    return TRUE;
}

gboolean img_task_sleep(ImgTask *task, double seconds, GError **error)
{
    gint64 end = g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC);
    while (img_task_check(task, error)) {
        gint64 left = end - g_get_monotonic_time();
        if (left <= 0)
            return TRUE;
        g_usleep(MIN(left, SLEEP_SLICE_US));
    }
    return FALSE;
}

/* A log is a courtesy: failing to write it does not fail the work. */
static void write_log(ImgTask *task, ImgEventKind kind, const char *text)
{
    while (task && !task->log)
        task = task->parent;
    if (!task)
        return;
    if (kind != IMG_EVENT_OUTPUT) {
        (void)fprintf(task->log, "==> %s\n", text);
    } else if (task->logged < LOG_LIMIT) {
        task->logged += (gint64)strlen(text) + 1;
        (void)fprintf(task->log, "%s\n%s", text,
                      task->logged < LOG_LIMIT ? "" : "==> further output is left out\n");
        return;
    }
    (void)fflush(task->log);
}

void img_task_say(ImgTask *task, ImgEventKind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *raw = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *text = img_secrets_hide(raw);
    write_log(task, kind, text);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    img_task_emit(task, &(ImgEvent){kind, task->subject, .text = valid});
}

void img_task_progress(ImgTask *task, const char *what, gint64 done, gint64 total)
{
    gint64 now = g_get_monotonic_time();
    if (!task->sink || now - task->last_progress < PROGRESS_INTERVAL_US)
        return;
    task->last_progress = now;
    img_task_emit(task, &(ImgEvent){IMG_EVENT_PROGRESS, task->subject, what, done, total});
}

gboolean img_task_log_to(ImgTask *task, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0750) == 0)
        task->log = fopen(path, "ae");
    if (!task->log)
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "cannot write the log %s: %s", path,
                        g_strerror(errno));
    return TRUE;
}

void img_task_redirect(ImgTask *task, ImgEventSink sink, void *data)
{
    task->sink = sink;
    task->sink_data = data;
}

void img_task_emit(ImgTask *task, const ImgEvent *event)
{
    if (task->sink)
        task->sink(event, task->sink_data);
}

void img_task_set_background(ImgTask *task)
{
    task->background = TRUE;
}

gboolean img_task_is_background(const ImgTask *task)
{
    return task && (task->background || img_task_is_background(task->parent));
}
