/* layer/stock.h: a *stock* is a tree that is kept between builds as finished layers: those of one
 * package, of a part, or of an image's system. Its last layer lists the files of the others, so an
 * image can be put together from it with none of their bytes at hand.
 *
 * A *record* is a line of JSON that names those layers. Both it and the list are of format 1. */
#pragma once

#include "layer/assembly.h"

/* Immutable; threads may share it. */
typedef struct {
    char *record;
    char *key, *stamp; /* What stands for all that can change it; the run that made it. */
    GPtrArray *layers; /* Of ImgLayer, each with its blob. */

    /* NULL until it is opened. */
    ImgFileTree *tree;
    char *settings; /* Of the image that it was taken from, as ImgLocalImage has them; or NULL. */
} ImgStock;

void img_stock_free(ImgStock *stock); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgStock, img_stock_free)

/* Adds to @assembly, which has no base, the layer that lists its files. @settings may be NULL. */
gboolean img_stock_add_list(ImgTask *task, ImgAssembly *assembly, const char *settings,
                            GError **error);

/* The record of @assembly, which has its list, and a blob for each layer. */
char *img_stock_write(const ImgAssembly *assembly, const char *key, const char *stamp);

/* The stock of @record, not yet opened. NULL unless that is a record for @key, all of whose layers
 * have @compression. */
ImgStock *img_stock_read(const char *record, const char *key, ImgCompression compression);

/* Where the blobs of stocks come from. */
typedef struct {
    /* Returns all the bytes of @blob, which it has verified. */
    ImgSpool *(*fetch)(const char *key, const ImgDescriptor *blob, void *data, GError **error);
    /* Is told that a stock's blob does not hold what its record says. */
    void (*disown)(const char *key, const ImgDescriptor *blob, void *data);
    void *data;
} ImgStockSource;

/* Reads the list. The other blobs are fetched when their bytes are first read, so @stock and
 * @source must outlive all that borrows from the tree. */
gboolean img_stock_open(ImgStock *stock, const ImgStockSource *source, GError **error);
