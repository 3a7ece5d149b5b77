#include "service/status.h"

#include "core/clock.h"
#include "core/release.h"
#include "service/history.h"
#include "service/schedule.h"

/* Each image's newest outcome since the last whole night. One that took only some of the images,
 * such as a retry, says nothing of the rest. */
#define LAST_NIGHT IMG_NIGHTS " ORDER BY id DESC LIMIT 1"
#define EACH_IMAGE                                                                                 \
    "FROM (SELECT name, max(job) AS job, status, seconds FROM outcomes WHERE job IN (SELECT "      \
    "id " IMG_NIGHTS " AND id >= coalesce((SELECT id " IMG_WHOLE_NIGHTS                            \
    " ORDER BY id DESC LIMIT 1), 0)) GROUP BY name)"

enum { JOBS_LISTED = 8, JOBS_SEARCHED = 100 };

static ImgMap *list_troubles(ImgService *service)
{
    static const char *const kinds[IMG_TROUBLES] = {[IMG_TROUBLE_CATALOG] = "catalog",
                                                    [IMG_TROUBLE_CLOCK] = "clock",
                                                    [IMG_TROUBLE_DATABASE] = "database",
                                                    [IMG_TROUBLE_ENGINE] = "engine",
                                                    [IMG_TROUBLE_SCHEDULE] = "schedule"};
    IMG_LOCKED(&service->mutex);
    ImgMap *troubles = img_map_new();
    for (ImgTrouble kind = 0; kind < IMG_TROUBLES; kind++)
        img_map_set(troubles, kinds[kind], service->troubles[kind]);
    return troubles;
}

static void find_jobs(ImgDb *db, ImgDaemonStatus *status)
{
    status->nightly = img_job_first(db, "SELECT " IMG_JOB_COLUMNS " " LAST_NIGHT, NULL, NULL);
    json_int_t night = status->nightly ? status->nightly->id : 0;
    status->last_failure =
        img_job_first(db, IMG_JOBS "WHERE state = 'failed' AND id > ?1 ORDER BY id DESC LIMIT 1",
                      json_pack("[I]", night), NULL);
    status->by_hand = img_job_select(
        db,
        IMG_JOBS
        "WHERE id IN (SELECT max(id) FROM (SELECT id, verb, request_json FROM jobs"
        " WHERE origin = '" IMG_ORIGIN_PERSON "' AND verb != 'nightly' AND finished IS NOT NULL"
        " ORDER BY id DESC LIMIT ?1) GROUP BY verb, json_extract(request_json, '$.arguments'))"
        " ORDER BY id DESC LIMIT ?2",
        json_pack("[ii]", JOBS_SEARCHED, JOBS_LISTED), NULL);
    status->active = img_job_select(
        db, IMG_JOBS "WHERE state IN ('queued', 'running') ORDER BY state = 'queued', id LIMIT ?1",
        json_pack("[i]", JOBS_LISTED), NULL);
}

gboolean img_status_find(ImgService *service, ImgDaemonStatus *status, GError **error)
{
    const char *count = "SELECT count(*) FROM jobs WHERE state = ?1";
    status->queued = img_db_number(service->db, count, json_pack("[s]", "queued"), error);
    if (status->queued < 0)
        return FALSE;
    status->running = img_db_number(service->db, count, json_pack("[s]", "running"), error);
    if (status->running < 0)
        return FALSE;
    status->since = service->since;
    status->troubles = list_troubles(service);
    status->settings = img_service_settings(service);
    status->schedules = img_schedule_list(status->settings, NULL);
    img_foreach (ImgSchedule *, schedule, status->schedules) {
        schedule->next = img_schedule_next(service, schedule);
        schedule->last = img_job_first(
            service->db,
            IMG_JOBS
            "WHERE verb = ?1 AND origin = ?2 AND finished IS NOT NULL ORDER BY id DESC LIMIT 1",
            json_pack("[ss]", IMG_VERBS[schedule->verb].name, schedule->name), NULL);
    }
    find_jobs(service->db, status);
    g_autoptr(GError) damage = NULL;
    if (!img_db_is_sound(service->db, &damage))
        img_map_set(status->troubles, "database", damage->message);
    return TRUE;
}

void img_status_clear(ImgDaemonStatus *status)
{
    img_map_free(status->troubles);
    img_array_free(status->schedules);
    img_settings_unref(status->settings);
    img_job_free(status->nightly);
    img_job_free(status->last_failure);
    img_array_free(status->active);
    img_array_free(status->by_hand);
}

static json_t *write_jobs(const GPtrArray *jobs)
{
    json_t *written = json_array();
    img_foreach (const ImgJob *, job, jobs)
        json_array_append_new(written, img_job_write_summary(job));
    return written;
}

json_t *img_status_write(const ImgDaemonStatus *status)
{
    json_t *schedules = json_array(), *daemon = NULL;
    img_foreach (const ImgSchedule *, schedule, status->schedules) {
        g_autofree char *next = img_clock_iso(schedule->next);
        json_array_append_new(schedules,
                              json_pack("{ss ss ss ss so}", "name", schedule->name, "cron",
                                        schedule->written, "timezone", schedule->timezone, "next",
                                        next, "last", img_job_write_summary(schedule->last)));
    }
    g_autofree char *since = img_clock_iso(status->since);
    if (status->since)
        daemon = json_pack("{ss ss}", "since", since, "version", IMG_RELEASE_VERSION);
    return json_pack("{sI sI so? so so so so so so}", "queued", (json_int_t)status->queued,
                     "running", (json_int_t)status->running, "daemon", daemon, "troubles",
                     img_json_from_map(status->troubles), "schedules", schedules, "last_failure",
                     img_job_write_summary(status->last_failure), "nightly",
                     img_job_write_summary(status->nightly), "by_hand", write_jobs(status->by_hand),
                     "active", write_jobs(status->active));
}

static void add_metric(GString *text, const char *name, const char *help, const json_t *rows,
                       const char *label)
{
    g_string_append_printf(text, "# HELP imgd_%s %s\n# TYPE imgd_%s gauge\n", name, help, name);
    img_json_each (rows, row) {
        g_autofree char *quoted = label ? img_json_dump(json_object_get(row, label)) : NULL,
                        *value = img_json_dump(json_object_get(row, "value"));
        g_autofree char *labels = label ? g_strdup_printf("{%s=%s}", label, quoted) : g_strdup("");
        g_string_append_printf(text, "imgd_%s%s %s\n", name, labels, value);
    }
}

char *img_status_metrics(ImgService *service, GError **error)
{
    static const char *const metrics[][4] = {
        {"jobs", "Jobs in the history, by state.", "state",
         "SELECT column1 AS state, (SELECT count(*) FROM jobs WHERE state = column1) AS value FROM "
         "(VALUES ('queued'), ('running'), ('done'), ('failed'), ('cancelled'))"},
        {"nightly_status", "The exit status of the last nightly, or of an image that still fails.",
         NULL,
         "SELECT coalesce(nullif(status, 0), (SELECT min(status) " EACH_IMAGE
         " WHERE status), 0) AS value " LAST_NIGHT},
        {"nightly_finished_timestamp_seconds", "When the last nightly ended.", NULL,
         "SELECT finished / 1000000 AS value " LAST_NIGHT},
        {"image_status", "Each image's exit status in its last nightly.", "name",
         "SELECT name, status AS value " EACH_IMAGE},
        {"image_duration_seconds", "The time spent on each image in its last nightly.", "name",
         "SELECT name, seconds AS value " EACH_IMAGE},
    };
    g_autoptr(GString) text = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(metrics); i++) {
        g_autoptr(json_t) rows = img_db_rows(service->db, metrics[i][3], NULL, error);
        if (!rows)
            return NULL;
        add_metric(text, metrics[i][0], metrics[i][1], rows, metrics[i][2]);
    }
    return g_string_free(g_steal_pointer(&text), FALSE);
}
