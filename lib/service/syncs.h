/* service/syncs.h: what became of each of the catalog's sync jobs.
 *
 * One runs on its schedule, as a step of a night, or by hand. A run does not count if it was
 * cancelled, only compared, or had options that change what it takes. */
#pragma once

#include "service/job.h"
#include "service/service.h"

typedef struct {
    const ImgSyncJob *entry;
    gboolean is_nightly; /* Each night runs it. */
    ImgJob *last;        /* The job that it last ran in; NULL if the history has none. */
    ImgStatus status;    /* Its own in that job, which may have done more. */
    const char *error;   /* Why it failed there, or NULL. */
    gint64 succeeded;    /* When the last job in which it succeeded ended; or 0. */
} ImgSyncNow;

/* Of ImgSyncNow: the sync jobs of @own, which has the daemon's schedules, and of @nightly, the
 * catalog that the nights build. It borrows from both, and either may be NULL. */
GPtrArray *img_syncs_find(ImgDb *db, const ImgSettings *own, const ImgSettings *nightly,
                          GError **error);

/* {NAME: {status}} for the summary of the job @id, which is ending with @result: the sync jobs that
 * it ran though its request does not name them. NULL if it is no job that runs any so. */
json_t *img_syncs_summarise(ImgService *service, gint64 id, const json_t *result);
