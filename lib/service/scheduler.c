#include "service/scheduler.h"

#include "core/clock.h"
#include "core/text.h"
#include "engine/container.h"
#include "engine/endpoint.h"
#include "service/crash.h"
#include "service/job.h"
#include "service/queue.h"
#include "service/schedule.h"
#include "task/thread.h"

#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>

enum {
    LONGEST_SLEEP_MS = 60000,
    SHORT_SLEEP_MS = 200,
    TROUBLE_SLEEP_MS = 2000,
    SWEEP_LIMIT_S = 10
};

static gboolean requeue(ImgService *service, GError **error)
{
    return img_db_run(service->db,
                      "UPDATE jobs SET state = iif(wanted > 0, 'queued', 'cancelled'), status = "
                      "iif(wanted > 0, NULL, ?1),"
                      " finished = iif(wanted > 0, NULL, ?2) WHERE state = 'running'",
                      json_pack("[iI]", IMG_STATUS_CANCELLED, (json_int_t)img_clock_now()), error);
}

gboolean img_scheduler_recover(ImgService *service, GError **error)
{
    return img_crash_judge(service, error) && requeue(service, error);
}

static gboolean sweep_engine(const ImgService *service, const json_t *endpoint, GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, SWEEP_LIMIT_S);
    g_autoptr(ImgEngine) engine = endpoint ? img_engine_connect(task, endpoint, error) : NULL;
    return engine && img_container_remove_owned(engine, task, service->owner, error) >= 0;
}

/* Removes the containers that a killed process, or an engine's restart, left behind. */
static gboolean sweep(ImgService *service)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) endpoint = img_endpoint_find(&cause),
                      settings = img_service_settings(service);
    const json_t *other = json_object_get(settings, "test_engine");
    gboolean swept =
        sweep_engine(service, endpoint, &cause) && (!other || sweep_engine(service, other, &cause));
    img_service_set_trouble(service, "engine", cause);
    return swept;
}

static void run_job(void *job)
{
    img_job_run(job);
}

/* A nightly has a place of its own. It meets people's builds at the gates, where it gives way. */
static guint places_for(const ImgService *service, const char *verb)
{
    if (img_text_is(verb, "nightly"))
        return 1;
    return img_gate_size(img_text_is(verb, "sync") ? service->syncs : service->builds);
}

static gboolean must_wait(const ImgService *service, const json_t *row, const json_t *under_way)
{
    /* Of two equal syncs side by side, the older could write last. */
    if (img_json_is(row, "verb", "sync") &&
        img_json_find(under_way, "fingerprint", img_json_text(row, "fingerprint")))
        return TRUE;
    /* Suspects take turns, so that the next crash tells which one it was. */
    img_json_each (img_crash_is_suspect(service, img_json_int(row, "id")) ? under_way : NULL,
                   other) {
        if (img_crash_is_suspect(service, img_json_int(other, "id")))
            return TRUE;
    }
    return FALSE;
}

/* Returns whether a job that uses the engine was started. */
static gboolean start_jobs(ImgService *service)
{
    g_autoptr(json_t) jobs = img_db_rows(
        service->db,
        "SELECT id, verb, state, fingerprint FROM jobs WHERE state IN ('queued', 'running')"
        " ORDER BY state = 'queued', origin != '" IMG_ORIGIN_PERSON "', id",
        NULL, NULL);
    g_autoptr(json_t) taken = json_object(), under_way = json_array();
    gboolean uses_engine = FALSE;
    img_json_each (jobs, row) {
        const char *verb = img_json_text(row, "verb");
        gboolean queued = img_json_is(row, "state", "queued");
        if (queued && (img_json_int(taken, verb) >= places_for(service, verb) ||
                       must_wait(service, row, under_way)))
            continue;
        json_object_set_new(taken, verb, json_integer(img_json_int(taken, verb) + 1));
        json_array_append(under_way, row);
        ImgJob *job = queued ? img_job_begin(service, img_json_int(row, "id"), NULL) : NULL;
        if (!job)
            continue;
        uses_engine |= !img_text_is(verb, "sync");
        pthread_t thread;
        if (img_thread_start(&thread, run_job, job))
            pthread_detach(thread);
        else
            img_thread_guard(run_job, job);
    }
    return uses_engine;
}

static gboolean is_idle(ImgService *service)
{
    IMG_LOCKED(&service->mutex);
    return g_hash_table_size(service->running) == 0;
}

static int sleep_ms(ImgService *service, gint64 due)
{
    IMG_LOCKED(&service->mutex);
    int longest = json_object_get(service->troubles, "database") ||
                          json_object_get(service->troubles, "engine")
                      ? TROUBLE_SLEEP_MS
                      : LONGEST_SLEEP_MS;
    return g_getenv("IMGCTL_CLOCK_FILE")
               ? SHORT_SLEEP_MS
               : (int)CLAMP((due - img_clock_now()) / 1000 + 1, 1, longest);
}

void img_scheduler_run(ImgService *service, int interrupt_fd)
{
    struct pollfd waits[] = {{.fd = interrupt_fd, .events = POLLIN},
                             {.fd = service->wake_fd, .events = POLLIN, .revents = POLLIN}};
    for (gboolean dirty = TRUE; !waits[0].revents;) {
        eventfd_t wakes = 0;
        eventfd_read(service->wake_fd, &wakes);
        if (dirty && is_idle(service))
            dirty = !sweep(service);
        gint64 due = img_schedule_fire(service);
        dirty |= start_jobs(service);
        if (waits[1].revents)
            img_queue_tidy(service);
        if (waits[1].revents && is_idle(service))
            malloc_trim(0);
        poll(waits, G_N_ELEMENTS(waits), sleep_ms(service, due));
    }
}

static void cancel_all(ImgService *service)
{
    IMG_LOCKED(&service->mutex);
    service->stopping = TRUE;
    g_autoptr(GList) jobs = g_hash_table_get_values(service->running);
    for (const GList *each = jobs; each; each = each->next)
        img_task_cancel(((ImgRunning *)each->data)->task);
}

void img_scheduler_stop(ImgService *service)
{
    cancel_all(service);
    while (!is_idle(service))
        g_usleep(G_USEC_PER_SEC / 50);
    requeue(service, NULL);
}
