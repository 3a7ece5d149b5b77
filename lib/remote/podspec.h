/* remote/podspec.h: the pod that runs the checks. Pure. Private to this folder. */
#pragma once

#include "remote/remote.h"

#define IMG_POD_CONTAINER "checks"
#define IMG_POD_LABEL "imgctl/checks"
#define IMG_POD_EXPIRY "imgctl/expires" /* An annotation: from then on, nobody waits for it. */

/* The pod called @name, for a run that starts @now. */
json_t *img_pod_write(const ImgRemoteRun *run, const char *name, gint64 now);
