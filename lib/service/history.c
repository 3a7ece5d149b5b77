#include "service/history.h"

#include "commands/result.h"
#include "core/clock.h"
#include "core/release.h"
#include "core/text.h"
#include "service/queue.h"
#include "service/schedule.h"

#define SUMMARY                                                                                    \
    "SELECT id, verb, origin, request_json, state, status, submitted, finished, summary_json "     \
    "FROM jobs "

/* The outcomes that tell of the image ?1. */
#define TELLING                                                                                    \
    "FROM outcomes JOIN jobs ON job = id WHERE name = ?1 AND outcomes.status != 130 AND finished " \
    "IS NOT NULL AND json_extract(request_json, '$.rev') IS NULL AND (outcomes.status OR "         \
    "json_extract(request_json, '$.no_promote') IS NOT 1)"

/* Each image's newest outcome since the last whole night. One that took only some of the images,
 * such as a retry, says nothing of the rest. */
#define NIGHTS "FROM jobs WHERE verb = 'nightly' AND finished IS NOT NULL"
#define WHOLE_NIGHTS NIGHTS " AND json_array_length(request_json, '$.arguments') = 0"
#define LAST_NIGHT NIGHTS " ORDER BY id DESC LIMIT 1"
#define EACH_IMAGE                                                                                 \
    "FROM (SELECT name, max(job) AS job, status, seconds FROM outcomes WHERE job IN (SELECT "      \
    "id " NIGHTS " AND id >= coalesce((SELECT id " WHOLE_NIGHTS                                    \
    " ORDER BY id DESC LIMIT 1), 0)) GROUP BY name)"

enum { JOBS_LISTED = 8, JOBS_SEARCHED = 100 };

static json_t *list_jobs(ImgService *service, const char *sql, json_t *values, GError **error)
{
    json_t *jobs = img_db_rows(service->db, sql, values, error);
    img_json_each (jobs, job) {
        img_result_set_time(job, "submitted", img_json_int(job, "submitted"));
        img_result_set_time(job, "finished", img_json_int(job, "finished"));
        json_object_update(job, json_object_get(job, "summary"));
        json_object_del(job, "summary");
    }
    return jobs;
}

/* JSON's null if there is none. */
static json_t *summarise(ImgService *service, const char *sql, json_t *values)
{
    g_autoptr(json_t) jobs = list_jobs(service, sql, values, NULL);
    return json_array_size(jobs) > 0 ? json_incref(json_array_get(jobs, 0)) : json_null();
}

static ImgList *list_names(ImgService *service, const char *sql)
{
    g_autoptr(json_t) rows = img_db_rows(service->db, sql, NULL, NULL);
    ImgList *names = img_list_new();
    img_json_each (rows, row)
        img_list_add(names, img_json_text(row, "name"));
    return names;
}

static json_t *list_by_hand(ImgService *service)
{
    return list_jobs(
        service,
        SUMMARY
        "WHERE id IN (SELECT max(id) FROM (SELECT id, verb, request_json FROM jobs"
        " WHERE origin = '" IMG_ORIGIN_PERSON "' AND verb != 'nightly' AND finished IS NOT NULL"
        " ORDER BY id DESC LIMIT ?1) GROUP BY verb, json_extract(request_json, '$.arguments'))"
        " ORDER BY id DESC LIMIT ?2",
        json_pack("[ii]", JOBS_SEARCHED, JOBS_LISTED), NULL);
}

static json_t *list_troubles(ImgService *service)
{
    static const char *const kinds[IMG_TROUBLES] = {[IMG_TROUBLE_CATALOG] = "catalog",
                                                    [IMG_TROUBLE_CLOCK] = "clock",
                                                    [IMG_TROUBLE_DATABASE] = "database",
                                                    [IMG_TROUBLE_ENGINE] = "engine",
                                                    [IMG_TROUBLE_SCHEDULE] = "schedule"};
    IMG_LOCKED(&service->mutex);
    json_t *troubles = json_object();
    for (ImgTrouble kind = 0; kind < IMG_TROUBLES; kind++)
        img_result_set_known(troubles, kinds[kind], service->troubles[kind]);
    return troubles;
}

static json_t *list_schedules(ImgService *service)
{
    g_autoptr(ImgSettings) settings = img_service_settings(service);
    g_autoptr(GPtrArray) schedules = img_schedule_list(settings, NULL);
    json_t *all = json_array();
    img_foreach (const ImgSchedule *, schedule, schedules) {
        g_autofree char *next = img_clock_iso(img_schedule_next(service, schedule));
        json_t *last = summarise(
            service,
            SUMMARY
            "WHERE verb = ?1 AND origin = ?2 AND finished IS NOT NULL ORDER BY id DESC LIMIT 1",
            json_pack("[ss]", schedule->sync_job ? "sync" : "nightly", schedule->name));
        json_array_append_new(all, json_pack("{ss ss ss ss so}", "name", schedule->name, "cron",
                                             schedule->written, "timezone", schedule->timezone,
                                             "next", next, "last", last));
    }
    return all;
}

json_t *img_history_status(ImgService *service, GError **error)
{
    json_t *status =
        img_db_row(service->db,
                   "SELECT (SELECT count(*) FROM jobs WHERE state = 'queued') AS queued,"
                   " (SELECT count(*) FROM jobs WHERE state = 'running') AS running",
                   NULL, error);
    if (!status)
        return NULL;
    g_autofree char *since = service->since ? img_clock_iso(service->since) : NULL;
    json_object_set_new(status, "daemon",
                        since ? json_pack("{ss ss}", "since", since, "version", IMG_RELEASE_VERSION)
                              : json_null());
    json_object_set_new(status, "troubles", list_troubles(service));
    json_object_set_new(status, "schedules", list_schedules(service));
    json_t *nightly = summarise(
        service, SUMMARY "WHERE verb = 'nightly' AND finished IS NOT NULL ORDER BY id DESC LIMIT 1",
        NULL);
    json_t *failure =
        summarise(service, SUMMARY "WHERE state = 'failed' ORDER BY id DESC LIMIT 1", NULL);
    json_object_set(status, "last_failure",
                    img_json_int(failure, "id") > img_json_int(nightly, "id") ? failure
                                                                              : json_null());
    json_object_set_new(status, "nightly", nightly);
    json_object_set_new(status, "by_hand", list_by_hand(service));
    json_object_set_new(
        status, "active",
        list_jobs(service,
                  SUMMARY
                  "WHERE state IN ('queued', 'running') ORDER BY state = 'queued', id LIMIT ?1",
                  json_pack("[i]", JOBS_LISTED), NULL));
    g_autoptr(GError) damage = NULL;
    if (!img_db_is_sound(service->db, &damage))
        img_json_set(json_object_get(status, "troubles"), "database", damage->message);
    json_decref(failure);
    return status;
}

json_t *img_history_job(ImgService *service, gint64 id, GError **error)
{
    g_autoptr(json_t) jobs =
        list_jobs(service, SUMMARY "WHERE id = ?1", json_pack("[I]", (json_int_t)id), error);
    if (jobs && json_array_size(jobs) == 0)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "the history has no job %" G_GINT64_FORMAT,
                             id);
    return json_incref(json_array_get(jobs, 0));
}

json_t *img_history_nightlies(ImgService *service, guint limit, GError **error)
{
    return list_jobs(service, SUMMARY "WHERE verb = 'nightly' ORDER BY id DESC LIMIT ?1",
                     json_pack("[i]", limit), error);
}

json_t *img_history_newest(ImgService *service, const char *name)
{
    return img_db_row(
        service->db,
        "SELECT job, finished, detail_json, iif(outcomes.status, (SELECT min(finished) " TELLING
        " AND job > coalesce((SELECT job " TELLING
        " AND outcomes.status = 0 ORDER BY job DESC LIMIT 1), 0)), NULL) AS since " TELLING
        " ORDER BY job DESC LIMIT 1",
        json_pack("[s]", name), NULL);
}

gboolean img_history_knows(ImgService *service, const char *name, GError **error)
{
    g_autoptr(json_t) any =
        img_db_row(service->db, "SELECT job FROM outcomes WHERE name = ?1 LIMIT 1",
                   json_pack("[o]", img_json_string(name)), NULL);
    if (any || !error)
        return any != NULL;
    g_autoptr(ImgList) names = list_names(service, "SELECT DISTINCT name FROM outcomes");
    const char *nearest = img_list_nearest(names, name);
    return img_fail(error, IMG_ERROR_NOT_FOUND, "no job has built '%s'; %s%s", name,
                    nearest ? "the nearest is " : "see 'imgctl list'", nearest ? nearest : "");
}

ImgList *img_history_recent_names(ImgService *service)
{
    return list_names(
        service,
        "SELECT DISTINCT name FROM outcomes JOIN jobs ON job = id WHERE job >= coalesce((SELECT "
        "id " WHOLE_NIGHTS
        " AND EXISTS (SELECT 1 FROM outcomes WHERE job = jobs.id) ORDER BY id DESC LIMIT 1), 0)"
        " AND action != 'refuse' AND json_extract(request_json, '$.rev') IS NULL");
}

/* Older outcomes do not say. */
gboolean img_history_is_candidate(const json_t *outcome)
{
    if (json_is_boolean(json_object_get(outcome, "candidate")))
        return img_json_flag(outcome, "candidate");
    return img_json_is(outcome, "verdict", "passed-without-gpu") &&
           !img_json_is(outcome, "action", "none") && !img_json_flag(outcome, "promoted");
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

char *img_history_metrics(ImgService *service, GError **error)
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
