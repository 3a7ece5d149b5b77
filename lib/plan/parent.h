/* plan/parent.h: which build of its parent a child is built on.
 *
 * A child's key holds its parent's key, so it is known without a registry. Which build of that key
 * it lies on is in its label, and it is built again when the parent has another. All of that holds
 * for a donor too. */
#pragma once

#include "plan/plan.h"

/* The image of @plan on @platform as a parent, with the build that the registry had when it was
 * planned. The caller owns it, and may put in what the run has done since. */
ImgParent *img_parent_of_plan(const ImgPlan *plan, const ImgPlatform *platform);

/* The pin by which a child's recipe names @parent: its published build, or else the image that this
 * run makes of it in the engine. Fails with the parent's error, in which it is
 * called @role. */
ImgPin *img_parent_pin(const ImgParent *parent, const char *role, ImgTask *task, GError **error);
