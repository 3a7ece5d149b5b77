/* task/task.h: a piece of running work: whether it should stop, and where its progress goes.
 *
 * Tasks form a tree. A child stops when its parent does, and reports to the same sink. It must be
 * freed before its parent. Threads may share a task. */
#pragma once

#include "core/error.h"

typedef struct ImgTask ImgTask;

typedef enum {
    IMG_EVENT_STAGE,    /* The subject has entered a new stage, such as "build". */
    IMG_EVENT_STEP,     /* Something within that stage has begun or ended. */
    IMG_EVENT_PROGRESS, /* Bytes have moved. */
    IMG_EVENT_REUSE,    /* How much of the subject did not have to be made. */
    IMG_EVENT_OUTPUT,   /* A line that a build or a check printed. */
    IMG_EVENT_NOTE,     /* Something that the user should read. */
    IMG_EVENT_DONE,     /* The subject is finished. */
} ImgEventKind;

typedef struct {
    ImgEventKind kind;
    const char *subject; /* May be NULL. */
    const char *text;
    gint64 done, total; /* For progress, in bytes. */
} ImgEvent;

/* Borrows the event, and is called from any thread. */
typedef void (*ImgEventSink)(const ImgEvent *event, void *data);

/* @sink may be NULL. */
ImgTask *img_task_new(ImgEventSink sink, void *data);

/* A NULL @subject keeps the parent's, and a @time_limit of 0 seconds adds none. With no @parent
 * the result is a silent task, which suits cleaning up after one that was cancelled. */
ImgTask *img_task_child(ImgTask *parent, const char *subject, gint64 time_limit);

void img_task_free(ImgTask *task);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgTask, img_task_free)

/* Lets a task that has a time limit go on for @seconds from now. Called at each sign of life, this
 * makes it a limit on silence. */
void img_task_restart_limit(ImgTask *task, gint64 seconds);

/* Safe in a signal handler. */
void img_task_cancel(ImgTask *task);

/* Fails with IMG_ERROR_CANCELLED or IMG_ERROR_TIMEOUT once the work should stop. */
gboolean img_task_check(ImgTask *task, GError **error);
gboolean img_task_sleep(ImgTask *task, double seconds, GError **error);

/* What is said goes through img_secrets_hide(). */
void img_task_say(ImgTask *task, ImgEventKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
void img_task_progress(ImgTask *task, const char *what, gint64 done, gint64 total);

/* From now on, writes all that @task and its children say to @path, up to 64 MiB. */
gboolean img_task_log_to(ImgTask *task, const char *path, GError **error);

/* Gives a task that has no children yet a sink of its own. */
void img_task_redirect(ImgTask *task, ImgEventSink sink, void *data);

/* Passes on an event that another task or process made. */
void img_task_emit(ImgTask *task, const ImgEvent *event);

/* Work in the background gives way to other work at every gate. */
void img_task_set_background(ImgTask *task);
gboolean img_task_is_background(const ImgTask *task);
