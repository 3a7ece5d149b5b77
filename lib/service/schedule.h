/* service/schedule.h: the runs that the catalog asks for at set times. */
#pragma once

#include "service/cron.h"
#include "service/job.h"
#include "service/service.h"

/* One schedule. It borrows from the settings. */
typedef struct {
    char *name;
    ImgVerb verb;
    const char *sync_job; /* NULL for the nightly. */
    const char *written, *timezone;
    ImgCron cron;
    GTimeZone *zone;
    gint64 next;  /* When it is due. Only img_status_find() sets it. */
    ImgJob *last; /* Its last job that has ended. Only img_status_find() sets it. */
} ImgSchedule;

/* Of ImgSchedule. @settings may be NULL. Fails, with file and line, if one cannot be read. */
GPtrArray *img_schedule_list(const ImgSettings *settings, GError **error);

/* When @schedule is next due, in microseconds, counting from when it last was. If that is in the
 * future, it counts from now, and the service has trouble with its clock until the next run. */
gint64 img_schedule_next(ImgService *service, const ImgSchedule *schedule);

/* Submits what is due, once however many times were missed, unless its last run has not ended. A
 * run that the host's troubles stopped is tried again after 15 minutes, three times. Returns when
 * to call again; G_MAXINT64 if never. */
gint64 img_schedule_fire(ImgService *service);
