#include "service/schedule.h"

#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "manage/manage.h"
#include "service/cron.h"
#include "service/queue.h"

#define RETRY_AFTER ((gint64)15 * 60 * G_USEC_PER_SEC)

enum { RETRIES = 3, TOLERATED_SKEW_S = 60 };

static gboolean add_schedule(json_t *list, const ImgWorkspace *workspace, const json_t *settings,
                             json_t *name, json_t *request, GError **error)
{
    const char *text = img_json_text(settings, "schedule");
    const char *zone_name =
        img_text_or(img_json_text(settings, "timezone"),
                    img_text_or(img_json_text(workspace->settings, "nightly", "timezone"), "UTC"));
    g_autoptr(json_t) schedule = json_pack("{so so ss? ss}", "name", name, "request", request,
                                           "cron", text, "timezone", zone_name);
    if (!text)
        return TRUE;
    ImgCron cron;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(zone_name);
    if (!img_cron_parse(text, &cron, &cause))
        return img_yaml_fail(workspace->catalog->yaml, json_object_get(settings, "schedule"), error,
                             "%s", cause->message);
    if (!zone)
        return img_yaml_fail(workspace->catalog->yaml, settings, error,
                             "unknown time zone '%s'; give one such as Europe/Berlin", zone_name);
    json_array_append(list, schedule);
    return TRUE;
}

json_t *img_schedule_list(const ImgWorkspace *workspace, GError **error)
{
    g_autoptr(json_t) list = json_array();
    if (!add_schedule(list, workspace, json_object_get(workspace->settings, "nightly"),
                      json_string("nightly"), json_pack("{ss}", "verb", "nightly"), error))
        return NULL;
    img_json_each (json_object_get(workspace->settings, "sync"), job) {
        g_autofree char *name = img_manage_job_name(job, job_index);
        if (!add_schedule(list, workspace, job, json_sprintf("sync %s", name),
                          json_pack("{ss s[s]}", "verb", "sync", "arguments", name), error))
            return NULL;
    }
    return g_steal_pointer(&list);
}

static gboolean set_last(ImgService *service, const json_t *schedule, gint64 time, GError **error)
{
    return img_db_run(service->db, "INSERT OR REPLACE INTO schedules VALUES (?1, ?2)",
                      json_pack("[OI]", json_object_get(schedule, "name"), (json_int_t)time),
                      error);
}

gint64 img_schedule_next(ImgService *service, const json_t *schedule)
{
    g_autoptr(json_t) row = img_db_row(service->db, "SELECT last FROM schedules WHERE name = ?1",
                                       json_pack("[O]", json_object_get(schedule, "name")), NULL);
    gint64 now = img_clock_now(), last = row ? img_json_int(row, "last") : now;
    gboolean set_back = (last - now) / G_USEC_PER_SEC > TOLERATED_SKEW_S;
    if (set_back) {
        g_autofree char *span = img_units_duration((last - now) / G_USEC_PER_SEC);
        g_autoptr(GError) trouble = g_error_new(
            IMG_ERROR, IMG_ERROR_UNAVAILABLE,
            "the clock has gone back: the last run of '%s' is %s in the future, so its schedule "
            "starts anew from now",
            img_json_text(schedule, "name"), span);
        img_service_set_trouble(service, "clock", trouble);
        last = now;
    }
    if (!row || set_back)
        set_last(service, schedule, now, NULL);
    ImgCron cron;
    img_cron_parse(img_json_text(schedule, "cron"), &cron, NULL);
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(img_json_text(schedule, "timezone"));
    return img_cron_next(&cron, zone, last / G_USEC_PER_SEC) * G_USEC_PER_SEC;
}

/* The status alone does not tell, since one red image makes it that image's. */
static gboolean met_host_fault(const json_t *job)
{
    return img_json_int(job, "status") == IMG_STATUS_UNAVAILABLE ||
           (img_json_int(job, "status") != IMG_STATUS_CANCELLED &&
            img_json_find(img_json_get(job, "summary", "failures"), "fault", "host"));
}

static gint64 fire_one(ImgService *service, const json_t *schedule, GError **error)
{
    const char *name = img_json_text(schedule, "name");
    gint64 due = img_schedule_next(service, schedule), now = img_clock_now();
    g_autoptr(json_t) recent = img_db_rows(
        service->db,
        "SELECT status, finished, summary_json,"
        " submitted BETWEEN (SELECT last FROM schedules WHERE name = ?1) AND ?4 AS this_time"
        " FROM jobs WHERE verb = ?2 AND origin = ?1 ORDER BY id DESC LIMIT ?3",
        json_pack("[ssiI]", name, img_json_text(schedule, "request", "verb"), RETRIES + 1,
                  (json_int_t)now),
        NULL);
    const json_t *previous = json_array_get(recent, 0);
    gboolean active = previous && !img_json_int(previous, "finished");
    gboolean may_retry = met_host_fault(previous) && img_json_int(previous, "this_time") &&
                         !img_json_int(json_array_get(recent, RETRIES), "this_time");
    gint64 retry = may_retry ? img_json_int(previous, "finished") + RETRY_AFTER : G_MAXINT64;
    if (MIN(due, retry) > now)
        return MIN(due, retry);
    /* A crash between these two submits nothing twice: the job is then found active. */
    g_autoptr(json_t) job =
        active ? NULL
               : img_queue_submit(service, json_object_get(schedule, "request"), name, error);
    if ((!active && !job) || (due <= now && !set_last(service, schedule, now, error)))
        return now + RETRY_AFTER / 15;
    img_service_set_trouble(service, "clock", NULL);
    return img_schedule_next(service, schedule);
}

static json_t *get_schedules(ImgService *service)
{
    IMG_LOCKED(&service->mutex);
    return json_deep_copy(service->schedules);
}

gint64 img_schedule_fire(ImgService *service)
{
    g_autoptr(json_t) schedules = get_schedules(service);
    g_autoptr(GError) trouble = NULL;
    gint64 soonest = G_MAXINT64;
    img_json_each (schedules, schedule) {
        gint64 next = fire_one(service, schedule, trouble ? NULL : &trouble);
        soonest = MIN(soonest, next);
    }
    img_service_set_trouble(service, "schedule", trouble);
    return soonest;
}
