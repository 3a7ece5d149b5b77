/* pipeline/produce.h: having the engine make an image, and its parts and shared steps once each. */
#pragma once

#include "pipeline/plan.h"

/* The id of each run of steps -> an ImgList of the names among @plans that will build it. The
 * caller owns these three. */
ImgMap *img_produce_find_shared(const GPtrArray *plans);

/* The new image is tagged IMG_LOCAL<name>:<build>. @shared is from the function above. */
ImgLocalImage *img_produce_image(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                                 const ImgMap *shared, const char *build, GError **error);

/* The same as img_context_for_draft() has it, tagged @tag. */
ImgLocalImage *img_produce_draft(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                                 const ImgMap *shared, const GPtrArray *left_out, const char *tag,
                                 GError **error);

/* Runs the target's recipe as far as its package @step, which is also given the files @orders: see
 * images/runtime/packages/install.sh. The new image, tagged @tag, holds what the step has solved.
 */
ImgLocalImage *img_produce_solution(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                                    const ImgPackageStep *step, const ImgFileSet *orders,
                                    const char *tag, GError **error);

/* The ids of the target's runs of steps, which are the tags of IMG_LOCAL "step". */
ImgList *img_produce_step_ids(const ImgTarget *target);
