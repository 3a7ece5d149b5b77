/* hosts/shelf.h: the cache of layers on this machine's disk, which all of a user's runs share. It
 * has blobs by their digests, and short texts by names. Nothing in it is trusted: a blob is
 * verified when it is first opened, and anything may be missing. Threads may share it. */
#pragma once

#include "layer/layer.h"

typedef struct ImgShelf ImgShelf;

/* It holds at most @bound bytes once it is freed. Where the cache folder cannot be written, it
 * lasts only as long as the run. */
ImgShelf *img_shelf_new(gint64 bound);
void img_shelf_free(ImgShelf *shelf);

/* The text called @name, or NULL. */
char *img_shelf_read(ImgShelf *shelf, const char *name);
gboolean img_shelf_write(ImgShelf *shelf, const char *name, const char *text, GError **error);

/* The names of all that it has. */
ImgList *img_shelf_list(ImgShelf *shelf);

/* The size of the blob @digest, which counts as a use of it; -1 if it is not there. */
gint64 img_shelf_find(ImgShelf *shelf, const char *digest);

/* The bytes of the blob @digest. IMG_ERROR_NOT_FOUND if it is not there, or was damaged. */
ImgSpool *img_shelf_open(ImgShelf *shelf, ImgTask *task, const char *digest, GError **error);

/* Stores @content, which fails unless it has @digest. */
gboolean img_shelf_add(ImgShelf *shelf, const char *digest, ImgStream content, GError **error);

/* Sets the blob of @layer, and compresses it unless the shelf has that. Its `packed` stays empty.
 */
gboolean img_shelf_add_layer(ImgShelf *shelf, ImgTask *task, ImgLayer *layer, ImgPacking packing,
                             GError **error);

void img_shelf_remove(ImgShelf *shelf, const char *digest);

/* Removes what no run has used since @time, and returns its bytes. */
gint64 img_shelf_prune(ImgShelf *shelf, gint64 time, gboolean dry_run);
