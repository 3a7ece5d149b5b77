#include "service/schedule.h"

#include "commands/request.h"
#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "service/queue.h"

#define RETRY_AFTER ((gint64)15 * 60 * G_USEC_PER_SEC)

enum { RETRIES = 3, TOLERATED_SKEW_S = 60 };

static void schedule_free(ImgSchedule *schedule)
{
    g_free(schedule->name);
    img_job_free(schedule->last);
    g_clear_pointer(&schedule->zone, g_time_zone_unref);
    g_free(schedule);
}

static gboolean add_schedule(GPtrArray *list, const ImgSettings *settings, const ImgWhen *when,
                             const char *sync_job, GError **error)
{
    if (!when->schedule)
        return TRUE;
    ImgSchedule *schedule = g_new0(ImgSchedule, 1);
    g_ptr_array_add(list, schedule);
    schedule->name = g_strconcat(sync_job ? "sync " : "nightly", sync_job, NULL);
    schedule->verb = sync_job ? IMG_VERB_SYNC : IMG_VERB_NIGHTLY;
    schedule->sync_job = sync_job;
    schedule->written = when->schedule;
    schedule->timezone =
        img_text_or(when->timezone, img_text_or(settings->nightly.when.timezone, "UTC"));
    schedule->zone = g_time_zone_new_identifier(schedule->timezone);
    if (!img_cron_parse(when->schedule, &schedule->cron, error)) {
        g_prefix_error(error, "%s:%zu: ", settings->file, when->schedule_line);
        return FALSE;
    }
    if (!schedule->zone)
        return img_fail(error, IMG_ERROR_INVALID,
                        "%s:%zu: unknown time zone '%s'; give one such as Europe/Berlin",
                        settings->file, when->line, schedule->timezone);
    return TRUE;
}

GPtrArray *img_schedule_list(const ImgSettings *settings, GError **error)
{
    g_autoptr(GPtrArray) list = img_array_new(schedule_free);
    if (!settings)
        return g_steal_pointer(&list);
    if (!add_schedule(list, settings, &settings->nightly.when, NULL, error))
        return NULL;
    img_foreach (const ImgSyncJob *, job, settings->sync) {
        if (!add_schedule(list, settings, &job->when, job->name, error))
            return NULL;
    }
    return g_steal_pointer(&list);
}

static gboolean set_last(ImgService *service, const ImgSchedule *schedule, gint64 time,
                         GError **error)
{
    return img_db_run(service->db, "INSERT OR REPLACE INTO schedules VALUES (?1, ?2)",
                      json_pack("[sI]", schedule->name, (json_int_t)time), error);
}

/* When @schedule was last due; 0 or less if that is not known. */
static gint64 find_last(ImgService *service, const ImgSchedule *schedule)
{
    return img_db_number(service->db, "SELECT last FROM schedules WHERE name = ?1",
                         json_pack("[s]", schedule->name), NULL);
}

gint64 img_schedule_next(ImgService *service, const ImgSchedule *schedule)
{
    gint64 last = find_last(service, schedule), now = img_clock_now();
    gboolean set_back = (last - now) / G_USEC_PER_SEC > TOLERATED_SKEW_S;
    if (set_back) {
        g_autofree char *span = img_units_duration((last - now) / G_USEC_PER_SEC);
        g_autoptr(GError) trouble = g_error_new(
            IMG_ERROR, IMG_ERROR_UNAVAILABLE,
            "the clock has gone back: the last run of '%s' is %s in the future, so its schedule "
            "starts anew from now",
            schedule->name, span);
        img_service_set_trouble(service, IMG_TROUBLE_CLOCK, trouble);
    }
    if (last <= 0 || set_back) {
        last = now;
        set_last(service, schedule, now, NULL);
    }
    return img_cron_next(&schedule->cron, schedule->zone, last / G_USEC_PER_SEC) * G_USEC_PER_SEC;
}

/* The status alone does not tell, since one red image makes it that image's. */
static gboolean met_host_fault(const ImgJob *job)
{
    img_foreach (const ImgJobFailure *, failure, job->summary.failures) {
        if (failure->by_host && job->status != IMG_STATUS_CANCELLED)
            return TRUE;
    }
    return job->status == IMG_STATUS_UNAVAILABLE;
}

static gboolean was_submitted_in(const ImgJob *job, gint64 from, gint64 to)
{
    return job && from > 0 && job->submitted >= from && job->submitted <= to;
}

static gboolean submit(ImgService *service, const ImgSchedule *schedule, GError **error)
{
    g_autoptr(ImgCommand) command = img_command_new();
    command->verb = schedule->verb;
    img_list_add(command->arguments, schedule->sync_job);
    g_autoptr(json_t) request = img_request_write(command);
    g_autoptr(ImgJob) job = img_queue_submit(service, request, schedule->name, error);
    return job != NULL;
}

static gint64 fire_one(ImgService *service, const ImgSchedule *schedule, GError **error)
{
    gint64 due = img_schedule_next(service, schedule), now = img_clock_now();
    gint64 last = find_last(service, schedule);
    g_autoptr(GPtrArray) recent = img_job_select(
        service->db, IMG_JOBS "WHERE verb = ?2 AND origin = ?1 ORDER BY id DESC LIMIT ?3",
        json_pack("[ssi]", schedule->name, IMG_VERBS[schedule->verb].name, RETRIES + 1), NULL);
    const ImgJob *previous = img_at(recent, 0);
    gboolean active = previous && !previous->finished;
    gboolean may_retry = was_submitted_in(previous, last, now) && met_host_fault(previous) &&
                         !was_submitted_in(img_at(recent, RETRIES), last, now);
    gint64 retry = may_retry ? previous->finished + RETRY_AFTER : G_MAXINT64;
    if (MIN(due, retry) > now)
        return MIN(due, retry);
    /* A crash between these two submits nothing twice: the job is then found active. */
    if (!active && !submit(service, schedule, error))
        return now + RETRY_AFTER / 15;
    if (due <= now && !set_last(service, schedule, now, error))
        return now + RETRY_AFTER / 15;
    img_service_set_trouble(service, IMG_TROUBLE_CLOCK, NULL);
    return img_schedule_next(service, schedule);
}

gint64 img_schedule_fire(ImgService *service)
{
    g_autoptr(ImgSettings) settings = img_service_settings(service);
    g_autoptr(GPtrArray) schedules = img_schedule_list(settings, NULL);
    g_autoptr(GError) trouble = NULL;
    gint64 soonest = G_MAXINT64;
    img_foreach (const ImgSchedule *, schedule, schedules) {
        gint64 next = fire_one(service, schedule, trouble ? NULL : &trouble);
        soonest = MIN(soonest, next);
    }
    img_service_set_trouble(service, IMG_TROUBLE_SCHEDULE, trouble);
    return soonest;
}
