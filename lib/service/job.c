#include "service/job.h"

#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "manage/manage.h"
#include "service/event.h"
#include "service/join.h"
#include "service/nightly.h"
#include "service/queue.h"
#include "service/snapshot.h"

#include <fcntl.h>
#include <unistd.h>

enum { TIME_LIMIT_S = 12 * 3600, OUTPUT_LIMIT = 32 << 20, RECORD_RETRY_S = 1 };

struct ImgJob {
    ImgService *service;
    gint64 id;
    json_t *row;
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
    json_t *row = img_db_row(
        service->db,
        "UPDATE jobs SET state = 'running', started = ?2 WHERE id = ?1 AND state = 'queued'"
        " RETURNING origin, submitted, snapshot, request_json",
        json_pack("[II]", (json_int_t)id, (json_int_t)img_clock_now()), &cause);
    if (cause)
        img_json_set(service->troubles, "database", cause->message);
    if (!row)
        return NULL;
    json_object_del(service->troubles, "database");
    ImgJob *job = g_new0(ImgJob, 1);
    *job = (ImgJob){service, id, row, .watcher = watcher};
    job->task = img_task_child(watcher, NULL, 0);
    img_task_redirect(job->task, record_event, job);
    if (!img_json_is(row, "origin", IMG_ORIGIN_PERSON) ||
        img_json_is(json_object_get(row, "request"), "verb", "nightly"))
        img_task_set_background(job->task);
    job->events_fd = open_log(job, "events");
    job->text_fd = open_log(job, "log");
    /* Nobody joins a schedule's job once it runs, which saves it resolving its inputs twice. */
    job->running =
        (ImgRunning){job->task, .is_open = img_json_is(row, "origin", IMG_ORIGIN_PERSON)};
    g_hash_table_insert(service->running, GSIZE_TO_POINTER(id), &job->running);
    return job;
}

static json_t *perform(ImgJob *job, ImgTask *task)
{
    ImgService *service = job->service;
    json_t *request = json_object_get(job->row, "request");
    json_object_set(request, "submitted", json_object_get(job->row, "submitted"));
    json_object_set_new(request, "inventory", json_boolean(!img_json_is(request, "verb", "test")));
    g_autofree char *copy =
        img_service_path(service, "snapshots/%s", img_json_text(job->row, "snapshot"));
    g_autofree char *logs = img_service_path(service, "logs/%" G_GINT64_FORMAT, job->id);
    ImgShared shared = {service->owner,     logs,           service->builds,
                        service->gpu_turns, service->syncs, NULL};
    if (img_json_is(job->row, "origin", IMG_ORIGIN_PERSON))
        img_join_settle(service, &job->running, copy, request, task);
    g_autoptr(GError) cause = NULL;
    if (!img_snapshot_verify(service, img_json_text(job->row, "snapshot"), &cause)) {
        json_t *result = json_object();
        img_json_set_error(result, cause);
        return result;
    }
    if (img_json_is(request, "verb", "nightly"))
        return img_nightly_run(service, copy, request, &shared, task);
    ImgCommand other = img_json_is(request, "verb", "test") ? img_command_test : img_command_sync;
    return img_command_run(img_json_is(request, "verb", "build") ? img_command_build : other,
                           service->home, copy, request, &shared, task);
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

void img_job_run(ImgJob *job)
{
    ImgService *service = job->service;
    g_autoptr(json_t) settings = img_service_settings(service);
    ImgTask *limited = img_task_child(
        job->task, NULL,
        img_units_seconds(img_json_text(settings, "daemon", "job_timeout"), TIME_LIMIT_S));
    g_autoptr(json_t) result = perform(job, limited);
    img_task_free(limited);
    gboolean interrupted =
        img_json_int(result, "status") == IMG_STATUS_CANCELLED && is_stopping(service);
    /* With the disk full the result waits here until there is room, and the job stays running. */
    for (gboolean recorded = interrupted; !recorded;) {
        g_autoptr(GError) cause = NULL;
        recorded = img_queue_finish(service, job->id, result, &cause) || is_stopping(service) ||
                   job->watcher || !img_db_is_sound(service->db, NULL);
        img_service_set_trouble(service, "database", cause);
        if (!recorded)
            g_usleep((gulong)RECORD_RETRY_S * G_USEC_PER_SEC);
    }
    close(job->events_fd);
    close(job->text_fd);
    forget(job);
    img_task_free(job->task);
    json_decref(job->row);
    g_free(job->running.inputs);
    g_free(job);
}
