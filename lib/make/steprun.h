/* make/steprun.h: running the entry's pip step in a container, where a build would store all that
 * it writes. Private to this folder. */
#pragma once

#include "make/builder.h"

/* Runs the step of @context, which is from img_context_for_wheels(), on @image. Its script finds
 * the probe beside it, and writes named reports to descriptor 3, which go to @take as they come,
 * each only if it is whole. */
gboolean img_step_run(const ImgTargetBuilder *builder, ImgTask *parent, const ImgContext *context,
                      const char *image, ImgReportFunc take, void *data, GError **error);
