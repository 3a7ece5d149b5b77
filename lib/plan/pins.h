/* plan/pins.h: fixing what a target is made of, from the lock or anew. For the planner. */
#pragma once

#include "plan/plan.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlanInputs *inputs;
    ImgTarget *target;
    const ImgLockEntry *locked; /* May be NULL. */
    ImgPlanDepth depth;
} ImgPlanner;

/* Gives the target the pin of its base, and of its parent if it has one. */
gboolean img_pins_find_base(const ImgPlanner *planner, GError **error);

/* Gives a target that has its base a recipe, and the pins of all else that the recipe takes. */
gboolean img_pins_make_recipe(const ImgPlanner *planner, GError **error);
