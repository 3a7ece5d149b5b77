/* make/assemble.h: from a recipe of components to an image whose layers are ours. Private to
 * this folder.
 *
 * What the components add to the base is split into layers, and the image of those is loaded into
 * the engine. An entry's `files` and `run` are built on that, and all is split and loaded once
 * more. A *draft* is the engine's own image of a recipe, before it is split. */
#pragma once

#include "layer/leaks.h"
#include "make/make.h"

/* The image at the bottom of a target. Both are borrowed. */
typedef struct {
    const ImgLocalImage *image;
    const ImgStack *stack; /* NULL if it is not needed, or not to be had. */
} ImgBase;

/* Fills in @made, and fails if that holds one of @secrets. It leaves @made empty if the recipe does
 * not end on @base, so that its image has to stay as the engine builds it. */
gboolean img_assemble(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                      const ImgLeaks *secrets, ImgImage *made, GError **error);
