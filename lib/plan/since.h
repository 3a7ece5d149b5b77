/* plan/since.h: which images a change in git affects. */
#pragma once

#include "plan/plan.h"

typedef struct {
    const ImgPlan *plan;
    ImgAction action; /* What the change calls for, whatever is published. */
    char *reason;
} ImgAffected;

/* Of ImgAffected: those of @plans that are refused, or whose key or checks differ from what they
 * were at @revision. */
GPtrArray *img_since_find(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const char *revision, const GPtrArray *plans, GError **error);
