/* service/queue.h: jobs, from being accepted to being forgotten. The caller owns every result. */
#pragma once

#include "commands/command.h"
#include "service/jobstate.h"
#include "service/service.h"

#define IMG_ORIGIN_PERSON "request"

/* Checks what is @asked and queues it with a copy of the workspace. If it can join a job (see
 * service/sharing.h), that one is returned instead, marked "shared". @origin is the above, or a
 * schedule's name. */
json_t *img_queue_submit(ImgService *service, const json_t *asked, const char *origin,
                         GError **error);

/* {id, verb, origin, state, submitted, started, finished, status, request, result} */
json_t *img_queue_get(ImgService *service, gint64 id, GError **error);

/* The newest @limit, without their results. */
json_t *img_queue_list(ImgService *service, gint64 limit, GError **error);

/* Cancels the job; with @only_for_caller, only if nobody else who asked for it still wants it. */
json_t *img_queue_cancel(ImgService *service, gint64 id, gboolean only_for_caller, GError **error);

/* Submits its request again, on the workspace as it is now; with @failed_only, for just those
 * images. */
json_t *img_queue_retry(ImgService *service, gint64 id, gboolean failed_only, GError **error);

/* Whether it is queued or running. */
gboolean img_queue_is_active(ImgService *service, gint64 id);

/* A job that is queued or running. */
typedef struct {
    gint64 id;
    ImgVerb verb;
    ImgJobState state;
    char *fingerprint; /* Equal requests on equal workspaces have the same. */
} ImgActiveJob;

/* Of ImgActiveJob: those that run, and then the queue in the order of its turns. */
GPtrArray *img_queue_active(ImgService *service);

/* Records how a job ended, with an outcome for each of its images. */
gboolean img_queue_finish(ImgService *service, gint64 id, const json_t *result, GError **error);

/* Forgets the jobs past the catalog's limits, with their logs, and snapshots that nothing uses. */
void img_queue_tidy(ImgService *service);
