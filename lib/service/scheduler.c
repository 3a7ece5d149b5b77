#include "service/scheduler.h"

#include "core/clock.h"
#include "core/text.h"
#include "engine/container.h"
#include "engine/endpoint.h"
#include "service/crash.h"
#include "service/queue.h"
#include "service/schedule.h"
#include "service/snapshot.h"
#include "service/worker.h"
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

static gboolean adopt(ImgService *service, const char *snapshot, GError **error)
{
    g_autofree char *folder = img_service_path(service, "snapshots/%s", snapshot);
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(service->home, folder, error);
    if (!workspace)
        return FALSE;
    const ImgSettings *settings = workspace->settings;
    g_autoptr(GPtrArray) schedules = img_schedule_list(settings, error);
    if (!schedules)
        return FALSE;
    img_gate_resize(service->builds, settings->daemon.builds);
    img_gate_resize(service->gpu_turns, settings->daemon.gpu_checks);
    img_gate_resize(service->syncs, settings->daemon.syncs);

    IMG_LOCKED(&service->mutex);
    img_settings_unref(service->settings);
    service->settings = img_settings_ref(settings);
    img_text_assign(&service->good_snapshot, snapshot);
    return TRUE;
}

gboolean img_scheduler_reload(ImgService *service, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgSnapshot) snapshot = img_snapshot_take(service, &cause);
    g_autofree char *record = img_service_path(service, "last-good");
    if (snapshot && adopt(service, snapshot->name, &cause))
        img_disk_write(record, snapshot->name, -1, NULL);
    img_service_set_trouble(service, IMG_TROUBLE_CATALOG, cause);
    if (cause)
        return img_pass_on(error, cause);
    return TRUE;
}

static gboolean adopt_last_good(ImgService *service)
{
    g_autofree char *record = img_service_path(service, "last-good"), *snapshot = NULL;
    if (!g_file_get_contents(record, &snapshot, NULL, NULL))
        return FALSE;
    return adopt(service, snapshot, NULL);
}

ImgService *img_scheduler_start(const char *home, const char *state, GError **error)
{
    g_autoptr(ImgService) service = img_service_open(home, state, error);
    if (!service || !img_snapshot_migrate(service, error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    if (!img_scheduler_reload(service, &cause) && !adopt_last_good(service))
        return img_pass_on_null(error, cause);
    return g_steal_pointer(&service);
}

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
    if (!img_crash_judge(service, error))
        return FALSE;
    return requeue(service, error);
}

static gboolean sweep_engine(const ImgService *service, const ImgEndpoint *endpoint, GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, SWEEP_LIMIT_S);
    g_autoptr(ImgEngine) engine = img_engine_connect(task, endpoint, error);
    if (!engine)
        return FALSE;
    return img_container_remove_owned(engine, task, service->owner, error) >= 0;
}

/* Removes the containers that a killed process, or an engine's restart, left behind. */
static gboolean sweep(ImgService *service)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgSettings) settings = img_service_settings(service);
    g_autoptr(ImgEndpoint) endpoint = img_endpoint_find(&cause);
    gboolean swept = endpoint && sweep_engine(service, endpoint, &cause);
    if (swept && settings->test_engine.host)
        swept = sweep_engine(service, &settings->test_engine, &cause);
    img_service_set_trouble(service, IMG_TROUBLE_ENGINE, cause);
    return swept;
}

static void run_job(void *worker)
{
    img_worker_run(worker);
}

/* A nightly has a place of its own. It meets people's builds at the gates, where it gives way. */
static guint places_for(const ImgService *service, ImgVerb verb)
{
    if (verb == IMG_VERB_NIGHTLY)
        return 1;
    return img_gate_size(verb == IMG_VERB_SYNC ? service->syncs : service->builds);
}

static gboolean must_wait(const ImgService *service, const ImgJob *job, const GPtrArray *under_way)
{
    guint taken = 0;
    gboolean is_suspect = img_crash_is_suspect(service, job->id);
    img_foreach (const ImgJob *, other, under_way) {
        /* Of two equal syncs side by side, the older could write last. */
        if (job->verb == IMG_VERB_SYNC && img_text_is(other->fingerprint, job->fingerprint))
            return TRUE;
        /* Suspects take turns, so that the next crash tells which one it was. */
        if (is_suspect && img_crash_is_suspect(service, other->id))
            return TRUE;
        taken += other->verb == job->verb;
    }
    return taken >= places_for(service, job->verb);
}

/* Returns whether a job that uses the engine was started. */
static gboolean start_jobs(ImgService *service)
{
    g_autoptr(GPtrArray) jobs = img_queue_active(service), under_way = g_ptr_array_new();
    gboolean uses_engine = FALSE;
    img_foreach (ImgJob *, active, jobs) {
        if (active->state == IMG_JOB_QUEUED && must_wait(service, active, under_way))
            continue;
        g_ptr_array_add(under_way, active);
        if (active->state != IMG_JOB_QUEUED)
            continue;
        ImgWorker *worker = img_worker_begin(service, active->id, NULL);
        if (!worker)
            continue;
        uses_engine |= active->verb != IMG_VERB_SYNC;
        pthread_t thread;
        if (img_thread_start(&thread, run_job, worker))
            pthread_detach(thread);
        else
            img_thread_guard(run_job, worker);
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
    int longest = service->troubles[IMG_TROUBLE_DATABASE] || service->troubles[IMG_TROUBLE_ENGINE]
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
