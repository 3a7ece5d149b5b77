/* service/history.h: what the job database has to tell. The caller owns every result. */
#pragma once

#include "service/service.h"

/* {daemon, queued, running, troubles, schedules[], nightly, last_failure}. The last two are jobs,
 * with their failures by cause. It takes the same time however long the history is. */
json_t *img_history_status(ImgService *service, GError **error);

/* {name, job, outcome, last_pass, changes: {base, recipe, commits, packages}} */
json_t *img_history_why(ImgService *service, const char *written, GError **error);

/* The text that Prometheus reads. */
char *img_history_metrics(ImgService *service, GError **error);

/* The outcomes of the last @nights nightlies: [{job, submitted, name, status, action, verdict,
 * seconds, size}]. */
json_t *img_history_nights(ImgService *service, int nights, GError **error);
