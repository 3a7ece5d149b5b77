#include "service/worker.h"

#include "commands/handlers.h"
#include "commands/result.h"
#include "core/clock.h"
#include "core/text.h"
#include "files/disk.h"
#include "service/event.h"
#include "service/nightly.h"
#include "service/queue.h"
#include "service/sharing.h"
#include "service/snapshot.h"

#include <fcntl.h>
#include <unistd.h>

enum { OUTPUT_LIMIT = 32 << 20, RECORD_RETRY_S = 1 };

struct ImgWorker {
    ImgService *service;
    ImgJob *job;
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
    ImgWorker *worker = data;
    if (worker->watcher)
        img_task_emit(worker->watcher, event);
    img_activity_take(worker->running.activity, event);
    gboolean progress = event->kind == IMG_EVENT_PROGRESS, output = event->kind == IMG_EVENT_OUTPUT;
    IMG_LOCKED(&worker->mutex);
    gint64 now = g_get_monotonic_time();
    if ((progress && now - worker->last_progress < G_USEC_PER_SEC) ||
        (output && worker->output > OUTPUT_LIMIT))
        return;
    g_autofree char *line = img_event_write(event);
    append(worker->events_fd, line);
    worker->output += (gint64)strlen(line);
    if (progress) {
        worker->last_progress = now;
        return;
    }
    g_autofree char *text = g_strdup_printf(
        "%s: %s%s\n", img_text_or(event->subject, "imgd"),
        event->kind >= IMG_EVENT_STEP && event->kind <= IMG_EVENT_OUTPUT ? "  " : "", event->text);
    append(worker->text_fd, text);
}

static int open_log(const ImgWorker *worker, const char *name)
{
    g_autofree char *folder = img_service_path(worker->service, "logs/%" G_GINT64_FORMAT,
                                               worker->job->id),
                    *path = g_build_filename(folder, name, NULL);
    img_disk_make_folder(folder, NULL);
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

ImgWorker *img_worker_begin(ImgService *service, gint64 id, ImgTask *watcher)
{
    IMG_LOCKED(&service->mutex);
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgJob) job =
        img_job_first(service->db, IMG_JOBS "WHERE id = ?1 AND state = 'queued'",
                      json_pack("[I]", (json_int_t)id), &cause);
    if (job)
        img_db_run(service->db, "UPDATE jobs SET state = 'running', started = ?2 WHERE id = ?1",
                   json_pack("[II]", (json_int_t)id, (json_int_t)img_clock_now()), &cause);
    if (cause)
        img_text_assign(&service->troubles[IMG_TROUBLE_DATABASE], cause->message);
    if (!job || cause)
        return NULL;
    img_text_assign(&service->troubles[IMG_TROUBLE_DATABASE], NULL);

    job->command->submitted = job->submitted;
    job->command->inventory = job->verb != IMG_VERB_TEST;
    ImgWorker *worker =
        img_new(ImgWorker, service, .by_person = img_text_is(job->origin, IMG_ORIGIN_PERSON),
                .watcher = watcher);
    worker->job = g_steal_pointer(&job);
    worker->task = img_task_child(watcher, NULL, 0);
    img_task_redirect(worker->task, record_event, worker);
    if (!worker->by_person || worker->job->verb == IMG_VERB_NIGHTLY)
        img_task_set_background(worker->task);
    worker->events_fd = open_log(worker, "events");
    worker->text_fd = open_log(worker, "log");
    /* Nobody joins a schedule's job once it runs, which saves it resolving its inputs twice. */
    worker->running =
        (ImgRunning){worker->task, .is_open = worker->by_person, .activity = img_activity_new()};
    g_hash_table_insert(service->running, GSIZE_TO_POINTER(id), &worker->running);
    return worker;
}

GPtrArray *img_worker_list_doings(ImgService *service, gint64 id)
{
    IMG_LOCKED(&service->mutex);
    const ImgRunning *running = g_hash_table_lookup(service->running, GSIZE_TO_POINTER(id));
    return running ? img_activity_list(running->activity) : NULL;
}

static json_t *perform(ImgWorker *worker, ImgTask *task)
{
    ImgService *service = worker->service;
    const ImgJob *job = worker->job;
    g_autofree char *copy = img_service_path(service, "snapshots/%s", job->snapshot);
    if (worker->by_person)
        img_sharing_settle(service, &worker->running, copy, job->command, task);
    g_autoptr(GError) cause = NULL;
    if (!img_snapshot_verify(service, job->snapshot, &cause))
        return img_result_of_error(cause);

    g_autofree char *logs = img_service_path(service, "logs/%" G_GINT64_FORMAT, job->id);
    ImgShared shared = {service->owner, logs, service->builds, service->gpu_turns, service->syncs};
    ImgSite site = {service->home, copy, .shared = &shared};
    if (job->verb == IMG_VERB_NIGHTLY)
        return img_nightly_run(service, job->command, &site, task);
    return img_call_run(IMG_HANDLERS[job->verb], job->command, &site, task);
}

static gboolean is_stopping(ImgService *service)
{
    IMG_LOCKED(&service->mutex);
    return service->stopping;
}

static void forget(ImgWorker *worker)
{
    IMG_LOCKED(&worker->service->mutex);
    g_hash_table_remove(worker->service->running, GSIZE_TO_POINTER(worker->job->id));
    img_service_wake(worker->service);
}

/* With the disk full the result waits here until there is room, and the job stays running. */
static void record_result(const ImgWorker *worker, json_t *result)
{
    ImgService *service = worker->service;
    for (;;) {
        g_autoptr(GError) cause = NULL;
        gboolean recorded = img_queue_finish(service, worker->job->id, result, &cause);
        img_service_set_trouble(service, IMG_TROUBLE_DATABASE, cause);
        if (recorded || is_stopping(service) || worker->watcher ||
            !img_db_is_sound(service->db, NULL))
            return;
        g_usleep((gulong)RECORD_RETRY_S * G_USEC_PER_SEC);
    }
}

void img_worker_run(ImgWorker *worker)
{
    g_autoptr(ImgSettings) settings = img_service_settings(worker->service);
    ImgTask *limited = img_task_child(worker->task, NULL, settings->daemon.job_timeout);
    g_autoptr(json_t) result = perform(worker, limited);
    img_task_free(limited);
    gboolean interrupted =
        img_json_int(result, "status") == IMG_STATUS_CANCELLED && is_stopping(worker->service);
    if (!interrupted)
        record_result(worker, result);

    close(worker->events_fd);
    close(worker->text_fd);
    forget(worker);
    img_task_free(worker->task);
    img_job_free(worker->job);
    g_free(worker->running.inputs);
    img_activity_free(worker->running.activity);
    g_free(worker);
}
