/* service/crash.h: telling a daemon that crashed from one that somebody killed, and keeping a job
 * from crashing it at every start. A crash leaves the file "crashed" in the state folder. The
 * process writes it at a fatal signal, and systemd's unit after a kill for lack of memory. */
#pragma once

#include "service/service.h"

/* From now on a crash of this process leaves word in the state folder. */
void img_crash_watch(const ImgService *service);

/* If the last process crashed, its running jobs become suspects, and those that already were are
 * ended as failed. */
gboolean img_crash_judge(ImgService *service, GError **error);

/* Whether job @id was running at a crash. */
gboolean img_crash_is_suspect(const ImgService *service, gint64 id);
