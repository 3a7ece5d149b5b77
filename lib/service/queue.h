/* service/queue.h: jobs, from being accepted to being forgotten. The caller owns every result. */
#pragma once

#include "service/job.h"
#include "service/service.h"

/* Checks what is @asked and queues it with a copy of the workspace. If it can share a job (see
 * service/sharing.h), returns that one, which more than one request then wants. @origin is
 * IMG_ORIGIN_PERSON, or a schedule's name. */
ImgJob *img_queue_submit(ImgService *service, const json_t *asked, const char *origin,
                         GError **error);

/* The job @id with its result. Fails if the job has not ended and the database is damaged. */
ImgJob *img_queue_get(ImgService *service, gint64 id, GError **error);

/* Cancels the job @id; with @only_for_caller, only if nobody else still wants it. */
gboolean img_queue_cancel(ImgService *service, gint64 id, gboolean only_for_caller, GError **error);

/* Submits the request of the job @id again, on the workspace as it is now; with @failed_only, for
 * just the images that failed. */
ImgJob *img_queue_retry(ImgService *service, gint64 id, gboolean failed_only, GError **error);

/* Whether the job @id is queued or running. */
gboolean img_queue_is_active(ImgService *service, gint64 id);

/* Of ImgJob, each with only its id, verb, state and fingerprint: those that run, and then the queue
 * in the order of its turns. */
GPtrArray *img_queue_active(ImgService *service);

/* Records how a job ended, with an outcome for each of its images. */
gboolean img_queue_finish(ImgService *service, gint64 id, const json_t *result, GError **error);

/* Forgets the jobs past the catalog's limits, with their logs, and snapshots that nothing uses. */
void img_queue_tidy(ImgService *service);
