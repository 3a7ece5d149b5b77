/* layer/saved.h: an image from the archive that an engine saves, with its layers as they are. */
#pragma once

#include "layer/assembly.h"

/* @diff_ids are the image's. Those that @base has are not kept; it may be NULL. */
ImgAssembly *img_saved_read(ImgStream archive, const ImgList *diff_ids, const ImgStack *base,
                            GError **error);

/* The layers of the image in an @archive from the containerd store, as that knows them. It is the
 * one whose diff ids are the first of @diff_ids. */
ImgStack *img_saved_read_stack(ImgStream archive, const ImgList *diff_ids, GError **error);
