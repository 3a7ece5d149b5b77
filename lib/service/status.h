/* service/status.h: the daemon's queue, troubles, schedules and last jobs. */
#pragma once

#include "service/job.h"
#include "service/service.h"

/* A pointer to a job is NULL if there is none. */
typedef struct {
    gint64 since; /* When the daemon started; 0 if only its history is read. */
    gint64 queued, running;
    ImgMap *troubles;      /* Kind -> message. */
    ImgSettings *settings; /* Those that the schedules borrow from. */
    GPtrArray *schedules;  /* Of ImgSchedule, each with its next time and last job. */
    ImgJob *nightly;       /* The last that has ended. */
    ImgJob *last_failure;  /* The last job that failed after that nightly. */
    GPtrArray *active;     /* Of ImgJob: the first few that run or wait. */
    GPtrArray *by_hand;    /* Of ImgJob: the last of each of people's recent requests. */
} ImgDaemonStatus;

/* Fills a zeroed @status. Fails if the database cannot be read. */
gboolean img_status_find(ImgService *service, ImgDaemonStatus *status, GError **error);
void img_status_clear(ImgDaemonStatus *status);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgDaemonStatus, img_status_clear)

/* The answer to GET /v1/status. */
json_t *img_status_write(const ImgDaemonStatus *status);
