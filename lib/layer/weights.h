/* layer/weights.h: what the bytes of any image's layers are, by package. Sizes are of files, before
 * compression. */
#pragma once

#include "layer/filetree.h"

/* The names and sizes in a layer's @tar, with the content of only the packages' records. */
ImgFileTree *img_weights_read_layer(ImgStream tar, GError **error);

typedef struct {
    const ImgOwner *owner;
    gint64 bytes;
} ImgPackageWeight;

typedef struct {
    gint64 bytes;
    gint64 unowned;      /* In no package. */
    gint64 hidden;       /* Replaced or deleted by a higher layer. */
    GPtrArray *packages; /* Of ImgPackageWeight, the largest first. */
} ImgLayerWeight;

typedef struct {
    ImgFileTree *files; /* What a container sees. */
    GPtrArray *layers;  /* Of ImgLayerWeight. */
    ImgLayerWeight *whole;
    GPtrArray *trees;
} ImgWeights;

/* @trees are from img_weights_read_layer(), the lowest first. */
ImgWeights *img_weights_new(GPtrArray *trees, GError **error);
void img_weights_free(ImgWeights *weights); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgWeights, img_weights_free)
