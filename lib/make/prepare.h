/* make/prepare.h: what is built ahead of an image, and once however many images have it: its
 * parts, and the first steps that it shares. */
#pragma once

#include "make/builder.h"
#include "plan/plan.h"

/* The ids of the target's runs of first steps, which are the tags of IMG_LOCAL "step". */
ImgList *img_prepare_step_ids(const ImgTarget *target);

/* The id of each run of steps -> an ImgList of the names among @plans that will build it. */
ImgMap *img_prepare_find_shared(const GPtrArray *plans);

/* Has the engine hold the target's parts and shared steps, made side by side. */
gboolean img_prepare_all(const ImgTargetBuilder *builder, ImgTask *task, GError **error);

/* Has the engine hold what comes before the package @step, which other images may share. */
gboolean img_prepare_step(const ImgTargetBuilder *builder, ImgTask *task,
                          const ImgPackageStep *step, GError **error);

/* Does img_prepare_all(), and returns the context of a draft that goes on from there. That is
 * without the parts in @left_out, which may be NULL. */
ImgContext *img_prepare_draft(const ImgTargetBuilder *builder, ImgTask *task,
                              const GPtrArray *left_out, GError **error);
