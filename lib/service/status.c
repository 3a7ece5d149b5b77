#include "service/status.h"

#include "core/clock.h"
#include "core/release.h"
#include "service/history.h"
#include "service/schedule.h"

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
    status->nightly = img_job_first(db, "SELECT " IMG_JOB_COLUMNS " " IMG_LAST_NIGHT, NULL, NULL);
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
