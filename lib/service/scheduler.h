/* service/scheduler.h: the daemon's main loop, which starts jobs as their caps allow. */
#pragma once

#include "service/service.h"

/* Puts back in the queue what an earlier process left running, unless that has crashed it twice. */
gboolean img_scheduler_recover(ImgService *service, GError **error);

/* Runs until @interrupt_fd is readable. Jobs go on meanwhile. */
void img_scheduler_run(ImgService *service, int interrupt_fd);

/* Cancels the running jobs, leaving them for the next start, and waits for them. */
void img_scheduler_stop(ImgService *service);
