/* layer/saved.h: an image from the archive that an engine saves, with its layers as they are. */
#pragma once

#include "layer/assembly.h"

/* @diff_ids are the image's. Those that @base has are not kept; it may be NULL. */
ImgAssembly *img_saved_read(ImgStream archive, const ImgList *diff_ids, const ImgStack *base,
                            GError **error);
