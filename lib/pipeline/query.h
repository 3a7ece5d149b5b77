/* pipeline/query.h: for the commands that take one name. */
#pragma once

#include "pipeline/command.h"
#include "pipeline/plan.h"

/* The plan for the command's one name, described in @result; NULL if it is refused. */
ImgPlan *img_query_plan(ImgSession *session, ImgTask *task, ImgPlanDepth depth, json_t *result,
                        GError **error);
