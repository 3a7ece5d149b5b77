/* pipeline/produce.h: having the engine make an image, and its parts and shared steps once each. */
#pragma once

#include "pipeline/plan.h"

#define IMG_PARTS_SHELF "imgctl-parts"

/* Which runs of steps are common to several of @plans: what img_produce_image() wants as @shared.
 */
json_t *img_produce_find_shared(const GPtrArray *plans);

/* Returns the engine's description of the new image, which is tagged IMG_LOCAL<name>:<build>. */
json_t *img_produce_image(ImgSession *session, ImgTask *task, const ImgPlan *plan,
                          const json_t *shared, const char *build, GError **error);

/* Pushes those of the plan's parts that the registry lacks. A failure is only a note. */
void img_produce_publish_parts(ImgSession *session, ImgTask *task, const ImgPlan *plan);

/* The ids of the plan's runs of steps, which are the tags of IMG_LOCAL "step". */
json_t *img_produce_step_ids(const ImgPlan *plan);
