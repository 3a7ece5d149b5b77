#include "service/job.h"

#include "commands/request.h"
#include "commands/result.h"
#include "core/clock.h"
#include "core/text.h"
#include "files/disk.h"
#include "service/event.h"
#include "service/join.h"
#include "service/nightly.h"
#include "service/queue.h"
#include "service/snapshot.h"

#include <fcntl.h>
#include <unistd.h>

enum { OUTPUT_LIMIT = 32 << 20, RECORD_RETRY_S = 1 };

struct ImgJob {
    ImgService *service;
    gint64 id;
    ImgCommand *command;
    char *snapshot;
    gboolean by_person;
    ImgTask *task, *watcher;
    ImgRunning running;
    ImgMutex mutex;
    int events_fd, text_fd;
    gint64 output, last_progress;
};

/* A line goes in whole or not at all, so that a full disk leaves no torn one. */
static void append(int fd, const char *line)
{
    off_t end = lseek(fd, 0, SEEK_END);
    if (write(fd, line, strlen(line)) != (ssize_t)strlen(line) && ftruncate(fd, end) != 0)
        return;
}

static void record_event(const ImgEvent *event, void *data)
{
    ImgJob *job = data;
    if (job->watcher)
        img_task_emit(job->watcher, event);
    gboolean progress = event->kind == IMG_EVENT_PROGRESS, output = event->kind == IMG_EVENT_OUTPUT;
    IMG_LOCKED(&job->mutex);
    gint64 now = g_get_monotonic_time();
    if ((progress && now - job->last_progress < G_USEC_PER_SEC) ||
        (output && job->output > OUTPUT_LIMIT))
        return;
    g_autofree char *line = img_event_write(event);
    append(job->events_fd, line);
    job->output += (gint64)strlen(line);
    if (progress) {
        job->last_progress = now;
        return;
    }
    g_autofree char *text =
        g_strdup_printf("%s: %s%s\n", img_text_or(event->subject, "imgd"),
                        output || event->kind == IMG_EVENT_STEP ? "  " : "", event->text);
    append(job->text_fd, text);
}

static int open_log(const ImgJob *job, const char *name)
{
    g_autofree char *folder = img_service_path(job->service, "logs/%" G_GINT64_FORMAT, job->id),
                    *path = g_build_filename(folder, name, NULL);
    img_disk_make_folder(folder, NULL);
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

ImgJob *img_job_begin(ImgService *service, gint64 id, ImgTask *watcher)
{
    IMG_LOCKED(&service->mutex);
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) row = img_db_row(service->db,
                                       "SELECT origin, submitted, snapshot, request_json FROM jobs"
                                       " WHERE id = ?1 AND state = 'queued'",
                                       json_pack("[I]", (json_int_t)id), &cause);
    if (row)
        img_db_run(service->db, "UPDATE jobs SET state = 'running', started = ?2 WHERE id = ?1",
                   json_pack("[II]", (json_int_t)id, (json_int_t)img_clock_now()), &cause);
    if (cause)
        img_text_assign(&service->troubles[IMG_TROUBLE_DATABASE], cause->message);
    if (!row || cause)
        return NULL;
    img_text_assign(&service->troubles[IMG_TROUBLE_DATABASE], NULL);

    ImgJob *job = g_new(ImgJob, 1);
    *job = (ImgJob){service,
                    id,
                    img_request_read(json_object_get(row, "request")),
                    img_json_dup(row, "snapshot"),
                    img_json_is(row, "origin", IMG_ORIGIN_PERSON),
                    .watcher = watcher};
    job->command->submitted = img_json_int(row, "submitted");
    job->command->inventory = job->command->verb != IMG_VERB_TEST;
    job->task = img_task_child(watcher, NULL, 0);
    img_task_redirect(job->task, record_event, job);
    if (!job->by_person || job->command->verb == IMG_VERB_NIGHTLY)
        img_task_set_background(job->task);
    job->events_fd = open_log(job, "events");
    job->text_fd = open_log(job, "log");
    /* Nobody joins a schedule's job once it runs, which saves it resolving its inputs twice. */
    job->running = (ImgRunning){job->task, .is_open = job->by_person};
    g_hash_table_insert(service->running, GSIZE_TO_POINTER(id), &job->running);
    return job;
}

static json_t *perform(ImgJob *job, ImgTask *task)
{
    ImgService *service = job->service;
    g_autofree char *copy = img_service_path(service, "snapshots/%s", job->snapshot);
    if (job->by_person)
        img_join_settle(service, &job->running, copy, job->command, task);
    g_autoptr(GError) cause = NULL;
    if (!img_snapshot_verify(service, job->snapshot, &cause))
        return img_result_of_error(cause);

    g_autofree char *logs = img_service_path(service, "logs/%" G_GINT64_FORMAT, job->id);
    ImgShared shared = {service->owner, logs, service->builds, service->gpu_turns, service->syncs};
    ImgSite site = {service->home, copy, .shared = &shared};
    if (job->command->verb == IMG_VERB_NIGHTLY)
        return img_nightly_run(service, job->command, &site, task);
    return img_call_run(IMG_VERBS[job->command->verb].handler, job->command, &site, task);
}

static gboolean is_stopping(ImgService *service)
{
    IMG_LOCKED(&service->mutex);
    return service->stopping;
}

static void forget(ImgJob *job)
{
    IMG_LOCKED(&job->service->mutex);
    g_hash_table_remove(job->service->running, GSIZE_TO_POINTER(job->id));
    img_service_wake(job->service);
}

/* With the disk full the result waits here until there is room, and the job stays running. */
static void record_result(const ImgJob *job, json_t *result)
{
    ImgService *service = job->service;
    for (;;) {
        g_autoptr(GError) cause = NULL;
        gboolean recorded = img_queue_finish(service, job->id, result, &cause);
        img_service_set_trouble(service, IMG_TROUBLE_DATABASE, cause);
        if (recorded || is_stopping(service) || job->watcher || !img_db_is_sound(service->db, NULL))
            return;
        g_usleep((gulong)RECORD_RETRY_S * G_USEC_PER_SEC);
    }
}

void img_job_run(ImgJob *job)
{
    g_autoptr(ImgSettings) settings = img_service_settings(job->service);
    ImgTask *limited = img_task_child(job->task, NULL, settings->daemon.job_timeout);
    g_autoptr(json_t) result = perform(job, limited);
    img_task_free(limited);
    gboolean interrupted =
        img_json_int(result, "status") == IMG_STATUS_CANCELLED && is_stopping(job->service);
    if (!interrupted)
        record_result(job, result);

    close(job->events_fd);
    close(job->text_fd);
    forget(job);
    img_task_free(job->task);
    img_command_free(job->command);
    g_free(job->snapshot);
    g_free(job->running.inputs);
    g_free(job);
}
