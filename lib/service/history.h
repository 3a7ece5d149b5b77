/* service/history.h: what the job database has to tell. The caller owns every result.
 *
 * A job is given as {id, verb, origin, request, state, status, submitted, finished}, with the
 * "failures", "error", "counts" and "warnings" of its result. */
#pragma once

#include "service/service.h"

/* {daemon, queued, running, troubles, schedules[], nightly, last_failure, active[],
 * by_hand[]}. Each schedule has its "last" job, and "by_hand" the last of each request.
 */
json_t *img_history_status(ImgService *service, GError **error);

json_t *img_history_job(ImgService *service, gint64 id, GError **error);

/* The newest @limit nightlies, newest first, also those that have not ended. */
json_t *img_history_nightlies(ImgService *service, guint limit, GError **error);

/* {job, finished, detail, since}: the newest outcome that tells of the image @name, which one that
 * was cancelled, built another revision or passed under --no-promote does not; or NULL. "since" is
 * when its failures began. */
json_t *img_history_newest(ImgService *service, const char *name);

/* Whether any job has had the image @name. If not, the error names the nearest that one has. */
gboolean img_history_knows(ImgService *service, const char *name, GError **error);

/* The images of the last whole night that came to any, and of the jobs since. */
ImgList *img_history_recent_names(ImgService *service);

/* Whether the job that had this @outcome left its build a candidate. */
gboolean img_history_is_candidate(const json_t *outcome);

/* The text that Prometheus reads. */
char *img_history_metrics(ImgService *service, GError **error);
