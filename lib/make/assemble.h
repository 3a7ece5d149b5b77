/* make/assemble.h: from a recipe of components to an image whose layers are ours, by the stages of
 * recipe/seams.h. Private to this folder.
 *
 * All files that the image adds to its base are gathered in one tree. Where steps must see them,
 * the tree is split into layers and loaded into the engine, and what the steps change is merged
 * into it. At the end it is split and loaded once more. */
#pragma once

#include "make/foundation.h"
#include "make/make.h"

/* Fills in @made, and fails if that holds a secret. It leaves @made empty if the recipe does not
 * end on @base, so that its image has to stay as the engine builds it. */
gboolean img_assemble(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                      ImgImage *made, GError **error);

/* Has the engine hold the target's foundation, perhaps @with_wheels and all else that its pip step
 * installs, and returns its name there. */
char *img_assemble_foundation(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                              gboolean with_wheels, GError **error);
