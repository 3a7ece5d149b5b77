/* pipeline/extract.h: taking out of the engine what an image adds to its base.
 *
 * An engine gives an image only whole, with its base's gigabytes. So the probe is run in a
 * container of each, and sends just what differs. */
#pragma once

#include "engine/images.h"
#include "layer/filetree.h"

/* Keeps the trees that were used last, since images share their steps and parts. Threads may share
 * it. */
typedef struct ImgExtractor ImgExtractor;

/* @owner labels its containers. */
ImgExtractor *img_extractor_new(const char *owner);
void img_extractor_free(ImgExtractor *extractor);

/* Every file of @image, without content. The caller owns these two. */
ImgFileTree *img_extract_listing(ImgExtractor *extractor, ImgEngine *engine, ImgTask *task,
                                 const ImgLocalImage *image, GError **error);

/* What @image adds to @base, which is NULL for a part: tidied, and with its owners. */
ImgFileTree *img_extract_changes(ImgExtractor *extractor, ImgEngine *engine, ImgTask *task,
                                 const ImgLocalImage *image, const ImgLocalImage *base,
                                 GError **error);
