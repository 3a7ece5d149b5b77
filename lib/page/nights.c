#include "page/nights.h"

#include "core/clock.h"
#include "core/text.h"
#include "service/history.h"
#include "service/schedule.h"

enum { JOBS_PER_NIGHT = 50 };

ImgDeed img_deed_read(const json_t *row)
{
    gint64 status = img_json_int(row, "status");
    if (status == IMG_STATUS_CANCELLED)
        return IMG_DEED_CANCELLED;
    if (status != IMG_STATUS_OK)
        return status == IMG_STATUS_UNAVAILABLE ? IMG_DEED_STOPPED : IMG_DEED_FAILED;
    const json_t *marks = json_object_get(row, "marks");
    if (json_is_string(json_array_get(marks, 0)))
        return IMG_DEED_HELD;
    if (img_json_is(row, "action", "none"))
        return IMG_DEED_UNCHANGED;
    g_autoptr(json_t) outcome =
        json_pack("{sO? sO? sO?}", "verdict", json_object_get(row, "verdict"), "candidate",
                  json_array_get(marks, 1), "promoted", json_array_get(marks, 2));
    return img_history_is_candidate(outcome) ? IMG_DEED_CANDIDATE : IMG_DEED_BUILT;
}

static void night_free(ImgNightRecord *night)
{
    json_decref(night->job);
    img_map_free(night->cells);
    g_free(night);
}

static char *date_of(gint64 time, GTimeZone *zone)
{
    return img_clock_format(time, zone, "%F");
}

/* The schedule has submitted both, with no time of its own between them. */
static gboolean is_retry(const ImgSchedule *schedule, const json_t *earlier, const json_t *job)
{
    if (!schedule || schedule->sync_job || !img_json_is(job, "origin", schedule->name) || !earlier)
        return FALSE;
    gint64 from = img_clock_parse(img_json_text(earlier, "submitted")) / G_USEC_PER_SEC;
    gint64 to = img_clock_parse(img_json_text(job, "submitted")) / G_USEC_PER_SEC;
    return to >= from && img_cron_next(&schedule->cron, schedule->zone, from) > to;
}

/* Of ImgNightRecord, oldest first. Gives each of @jobs the index of its "night". */
static GPtrArray *group(ImgService *service, const json_t *jobs, GTimeZone *zone)
{
    g_autoptr(ImgSettings) settings = img_service_settings(service);
    g_autoptr(GPtrArray) schedules = img_schedule_list(settings, NULL);
    GPtrArray *nights = img_array_new(night_free);
    const json_t *scheduled = NULL;
    for (gsize i = json_array_size(jobs); i-- > 0;) {
        json_t *job = json_array_get(jobs, i);
        gint64 time = img_clock_parse(img_json_text(job, "submitted"));
        ImgNightRecord *night = img_at(nights, nights->len - 1);
        g_autofree char *date = date_of(time, zone);
        g_autofree char *last = night ? date_of(night->time, zone) : NULL;
        if (!night ||
            (!img_text_is(date, last) && !is_retry(img_at(schedules, 0), scheduled, job))) {
            night = g_new(ImgNightRecord, 1);
            *night = (ImgNightRecord){time, .cells = img_map_new_of(g_free)};
            g_ptr_array_add(nights, night);
        }
        if (!night->job || img_json_int(job, "status") != IMG_STATUS_CANCELLED) {
            json_decref(night->job);
            night->job = json_incref(job);
        }
        json_object_set_new(job, "night", json_integer(nights->len - 1));
        if (img_json_is(job, "origin", "nightly"))
            scheduled = job;
    }
    return nights;
}

/* That a retry found nothing to do, or was cancelled, does not undo what the night did before. */
static gboolean replaces(ImgDeed later, const ImgCell *earlier)
{
    if (!earlier)
        return TRUE;
    if (later == IMG_DEED_UNCHANGED)
        return earlier->deed != IMG_DEED_BUILT;
    return later != IMG_DEED_CANCELLED;
}

static gboolean fill(ImgService *service, ImgNightRecord *night, gint64 job, GError **error)
{
    g_autoptr(json_t) rows =
        img_db_rows(service->db, "SELECT name, " IMG_DEED_COLUMNS " FROM outcomes WHERE job = ?1",
                    json_pack("[I]", (json_int_t)job), error);
    img_json_each (rows, row) {
        ImgCell cell = {img_deed_read(row), job};
        if (replaces(cell.deed, img_map_find(night->cells, img_json_text(row, "name"))))
            img_map_put(night->cells, img_json_text(row, "name"), g_memdup2(&cell, sizeof cell));
    }
    return rows != NULL;
}

GPtrArray *img_nights_list(ImgService *service, GTimeZone *zone, guint count, GError **error)
{
    g_autoptr(json_t) jobs = img_history_nightlies(service, count * JOBS_PER_NIGHT, error);
    if (!jobs)
        return NULL;
    g_autoptr(GPtrArray) all = group(service, jobs, zone);
    for (gsize i = json_array_size(jobs); i-- > 0;) {
        const json_t *job = json_array_get(jobs, i);
        gint64 index = img_json_int(job, "night");
        if (index + count >= all->len &&
            !fill(service, all->pdata[index], img_json_int(job, "id"), error))
            return NULL;
    }
    GPtrArray *newest = img_array_new(night_free);
    while (all->len > 0 && newest->len < count)
        g_ptr_array_add(newest, g_ptr_array_steal_index(all, all->len - 1));
    return newest;
}
