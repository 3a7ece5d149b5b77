/* layer/layer.h: one layer whose content is at hand. One thread may use it at a time. */
#pragma once

#include "files/spool.h"
#include "files/tar.h"
#include "layer/expand.h"
#include "oci/descriptor.h"
#include "task/parallel.h"

typedef struct {
    char *diff_id;
    gint64 size;      /* Of its tar. */
    GPtrArray *nodes; /* What its tar is made of, or NULL. */
    ImgStretch tar;   /* Where its tar lies, if it has no nodes. */

    ImgDescriptor *blob; /* NULL until it is packed. */
    ImgStretch packed;
    gboolean
        is_known; /* It is of a stock, and its blob is all that is at hand: see layer/stock.h. */
} ImgLayer;

/* Reads the content of @nodes, for the diff id. */
ImgLayer *img_layer_new(ImgTask *task, GPtrArray *nodes, GError **error);
ImgLayer *img_layer_new_stored(const char *diff_id, ImgStretch tar);
ImgLayer *img_layer_copy(const ImgLayer *layer); /* It shares the content, and the blob. */
void img_layer_free(ImgLayer *layer);            /* Accepts NULL. */

typedef struct {
    ImgCompression compression;
    ImgGate *turns; /* Bounds how many layers are compressed at once, and so the memory. */
} ImgPacking;

/* Compresses it into @spool and hashes the result, in one pass, unless that has been done. */
gboolean img_layer_pack(ImgLayer *layer, ImgTask *task, ImgPacking packing, ImgSpool *spool,
                        GError **error);

/* Zeroed at first. */
typedef struct {
    ImgTar *tarball;
    ImgExpander *expander;
    ImgStretch rest;
} ImgLayerReader;

/* Its tar, which lasts until @reader is cleared or used again. */
ImgStream img_layer_open(const ImgLayer *layer, ImgLayerReader *reader);
void img_layer_reader_clear(ImgLayerReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgLayerReader, img_layer_reader_clear)
