/* publish/await.h: the image that consumers of a plan's source are given, for `ref`. */
#pragma once

#include "plan/plan.h"

typedef struct {
    gboolean candidate; /* Accept a build that still awaits its GPU test. */
    gboolean wait;      /* Until there is a build. */
    gint64 time_limit;  /* Of that wait, in seconds. */
    gboolean checked;   /* A candidate must have passed the present checks that need no GPU. */
} ImgAwaitRequest;

/* @plan is confirmed, and may be refused. If a rollback holds a build of its key, *@held is set to
 * that build. */
ImgArtifact *img_await_build(ImgHosts *hosts, ImgTask *parent, const ImgPlanInputs *inputs,
                             const ImgPlan *plan, const ImgAwaitRequest *request, char **held,
                             GError **error);
