/* pipeline/activate.h: adding to a built image the variables that its last step has recorded. See
 * recipe/activation.h. */
#pragma once

#include "pipeline/builder.h"

/* The same image under the same @tag, with those variables in its configuration. The caller owns
 * it. */
ImgLocalImage *img_activate_image(const ImgPlanBuilder *builder, ImgTask *task, const char *tag,
                                  GError **error);
