/* make/hold.h: having the engine hold an image as far as some stage, to solve or compile on.
 * Private to this folder. */
#pragma once

#include "make/foundation.h"

/* Fills the zeroed @base. It stays empty for an image that starts from scratch. */
gboolean img_hold_find_base(const ImgTargetBuilder *builder, ImgTask *task, ImgBase *base,
                            GError **error);

/* Whether the @attempt, from 1, that has ended with @cause, or with NULL, is to be made again. */
gboolean img_hold_must_repeat(const ImgTargetBuilder *builder, ImgTask *task, const GError *cause,
                              int attempt);

/* Starts @builder, has the engine hold its target's foundation, and returns its name there. */
char *img_hold_foundation(ImgTargetBuilder *builder, ImgTask *task, GError **error);

/* Starts @builder, and returns the context of its target's pip step where that has the compilers,
 * and has installed @pins, which are of ImgPackagePin. */
ImgContext *img_hold_bench(ImgTargetBuilder *builder, ImgTask *task, const GPtrArray *pins,
                           GError **error);
