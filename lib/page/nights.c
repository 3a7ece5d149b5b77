#include "page/nights.h"

#include "core/clock.h"
#include "core/text.h"
#include "service/schedule.h"

enum { JOBS_PER_NIGHT = 50 };

static void night_free(ImgNightRecord *night)
{
    img_array_free(night->jobs);
    img_map_free(night->cells);
    g_free(night);
}

/* The schedule has submitted both, with no time of its own between them. */
static gboolean is_retry(const ImgSchedule *schedule, const ImgJob *earlier, const ImgJob *job)
{
    if (!schedule || schedule->sync_job || !img_text_is(job->origin, schedule->name) || !earlier)
        return FALSE;
    gint64 from = earlier->submitted / G_USEC_PER_SEC;
    gint64 to = job->submitted / G_USEC_PER_SEC;
    return to >= from && img_cron_next(&schedule->cron, schedule->zone, from) > to;
}

/* Of ImgNightRecord, oldest first. Empties @jobs, which are newest first. */
static GPtrArray *group(ImgService *service, GPtrArray *jobs, GTimeZone *zone)
{
    g_autoptr(ImgSettings) settings = img_service_settings(service);
    g_autoptr(GPtrArray) schedules = img_schedule_list(settings, NULL);
    GPtrArray *nights = img_array_new(night_free);
    const ImgJob *scheduled = NULL;
    while (jobs->len > 0) {
        ImgJob *job = g_ptr_array_steal_index(jobs, jobs->len - 1);
        ImgNightRecord *night = img_at(nights, nights->len - 1);
        g_autofree char *date = img_clock_format(job->submitted, zone, "%F");
        g_autofree char *last = night ? img_clock_format(night->time, zone, "%F") : NULL;
        if (!night ||
            (!img_text_is(date, last) && !is_retry(img_at(schedules, 0), scheduled, job))) {
            night = g_new(ImgNightRecord, 1);
            *night = (ImgNightRecord){job->submitted, job, img_array_new(img_job_free),
                                      img_map_new_of(g_free)};
            g_ptr_array_add(nights, night);
        }
        g_ptr_array_add(night->jobs, job);
        if (job->status != IMG_STATUS_CANCELLED)
            night->job = job;
        if (img_text_is(job->origin, "nightly"))
            scheduled = job;
    }
    return nights;
}

/* That a retry found nothing to do, or was cancelled, does not undo what the night did before. */
static gboolean replaces(ImgEffect later, const ImgCell *earlier)
{
    if (!earlier)
        return TRUE;
    if (later == IMG_EFFECT_UNCHANGED)
        return earlier->effect != IMG_EFFECT_BUILT;
    return later != IMG_EFFECT_CANCELLED;
}

static gboolean fill(ImgService *service, ImgNightRecord *night, GError **error)
{
    img_foreach (const ImgJob *, job, night->jobs) {
        g_autoptr(GPtrArray) images = img_job_image_select(
            service->db, "SELECT " IMG_JOB_IMAGE_BRIEF " FROM outcomes WHERE job = ?1",
            json_pack("[I]", (json_int_t)job->id), error);
        if (!images)
            return FALSE;
        img_foreach (const ImgJobImage *, image, images) {
            ImgCell cell = {image->effect, job->id};
            if (replaces(cell.effect, img_map_find(night->cells, image->name)))
                img_map_put(night->cells, image->name, g_memdup2(&cell, sizeof cell));
        }
    }
    return TRUE;
}

GPtrArray *img_nights_list(ImgService *service, GTimeZone *zone, guint count, GError **error)
{
    g_autoptr(GPtrArray) jobs =
        img_job_select(service->db, IMG_JOBS "WHERE verb = 'nightly' ORDER BY id DESC LIMIT ?1",
                       json_pack("[i]", count * JOBS_PER_NIGHT), error);
    if (!jobs)
        return NULL;
    g_autoptr(GPtrArray) all = group(service, jobs, zone), newest = img_array_new(night_free);
    while (all->len > 0 && newest->len < count) {
        ImgNightRecord *night = g_ptr_array_steal_index(all, all->len - 1);
        g_ptr_array_add(newest, night);
        if (!fill(service, night, error))
            return NULL;
    }
    return g_steal_pointer(&newest);
}
