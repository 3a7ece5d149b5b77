/* pipeline/parent.h: the image of the catalog that a plan's is built on.
 *
 * A child's key holds its parent's key, so it is known without a registry. Which build of that key
 * it lies on is in its label, and it is built again when the parent has another. */
#pragma once

#include "pipeline/builder.h"
#include "pipeline/target.h"

/* For the planner: gives the target its parent. Returns the base under that, which the caller owns.
 */
ImgPin *img_parent_find(const ImgPlanner *planner, GError **error);

/* Has the engine hold a parent whose @pin is local, and builds it unchecked if this run has not
 * built it, as for locking. The result is borrowed. */
const ImgLocalImage *img_parent_in_engine(const ImgPlanBuilder *builder, ImgTask *task,
                                          const ImgPin *pin, GError **error);
