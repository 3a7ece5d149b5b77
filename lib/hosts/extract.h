/* hosts/extract.h: taking out of the engine what an image adds to its base.
 *
 * An engine gives an image only whole, with its base's gigabytes. So the probe is run in a
 * container of each, and sends just what differs. */
#pragma once

#include "engine/images.h"
#include "layer/assembly.h"
#include "layer/dates.h"

/* Keeps the trees that were used last, since images share their steps and parts. Threads may share
 * it. */
typedef struct ImgExtractor ImgExtractor;

/* @owner labels its containers. */
ImgExtractor *img_extractor_new(const char *owner);
void img_extractor_free(ImgExtractor *extractor);

/* Every file of @image, without content. */
ImgFileTree *img_extract_listing(ImgExtractor *extractor, ImgEngine *engine, ImgTask *task,
                                 const ImgLocalImage *image, GError **error);

typedef struct {
    const ImgLocalImage *image;
    const ImgLocalImage *base; /* NULL for a part. */
    ImgMaker maker;
    gint64 parts_since; /* When the oldest part in it was made, in nanoseconds; or G_MAXINT64. */
} ImgChanges;

/* What an image adds to its base: with its owners, tidied and dated. */
ImgFileTree *img_extract_changes(ImgExtractor *extractor, ImgEngine *engine, ImgTask *task,
                                 const ImgChanges *changes, GError **error);

/* @image with its layers as they are, less those of @base, which may be NULL. For that the engine
 * hands out all of it. */
ImgAssembly *img_extract_layers(ImgEngine *engine, ImgTask *task, const ImgLocalImage *image,
                                const ImgStack *base, GError **error);
