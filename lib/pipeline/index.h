/* pipeline/index.h: the plan of an image with several platforms, from those of its members. */
#pragma once

#include "pipeline/plan.h"

/* For the planner: finishes a @plan that has its members. It fails as the first of those does. */
gboolean img_index_plan(ImgHosts *hosts, ImgTask *task, ImgPlan *plan, ImgPlanDepth depth,
                        GError **error);

/* Gives the run of @plan its key and hashes, from those of its members. */
void img_index_join_runs(ImgPlan *plan);

/* Says in front of @text which platform of @member it is about. The caller frees it. */
char *img_index_tell(const ImgPlan *member, const char *text);
