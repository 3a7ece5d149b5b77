/* plan/conclude.h: from the decisions about a plan's targets to that about the image which
 * consumers pull. For the planner. */
#pragma once

#include "plan/plan.h"

/* Finishes a @plan whose targets are planned to @depth. It is refused if one of them is. */
void img_conclude_plan(ImgHosts *hosts, ImgTask *task, ImgPlan *plan, ImgPlanDepth depth);

/* Gives the run of @plan its key and hashes, from those of its targets. */
void img_conclude_run(ImgPlan *plan);
