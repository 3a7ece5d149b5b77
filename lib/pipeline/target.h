/* pipeline/target.h: fixing what a plan builds, from the lock or anew. For the planner. */
#pragma once

#include "pipeline/plan.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlanInputs *inputs;
    ImgPlan *plan;
    const ImgLockEntry *locked; /* May be NULL. */
    ImgPlanDepth depth;
} ImgPlanner;

/* A severity, a rule and a message. */
#define img_plan_add_problem(plan, ...)                                                            \
    img_problems_add((plan)->problems, (plan)->spec->entry, __VA_ARGS__)

/* These fill the plan's target, in this order. */
gboolean img_target_find_base(const ImgPlanner *planner, GError **error);
gboolean img_target_make_recipe(const ImgPlanner *planner, GError **error);
