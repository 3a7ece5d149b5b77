/* service/scheduler.h: a daemon's start, and its main loop, which starts jobs as caps allow. */
#pragma once

#include "service/service.h"

/* Opens the service as img_service_open() does, and makes it ready for jobs. Fails if the catalog
 * is broken and there has been no good one. */
ImgService *img_scheduler_start(const char *home, const char *state, GError **error);

/* Reads the catalog again. If it is broken, the last good one stays in force. */
gboolean img_scheduler_reload(ImgService *service, GError **error);

/* Puts back in the queue what an earlier process left running, unless that has crashed it twice. */
gboolean img_scheduler_recover(ImgService *service, GError **error);

/* Runs until @interrupt_fd is readable. Jobs go on meanwhile. */
void img_scheduler_run(ImgService *service, int interrupt_fd);

/* Cancels the running jobs, leaving them for the next start, and waits for them. */
void img_scheduler_stop(ImgService *service);
