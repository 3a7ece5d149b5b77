/* files/untar.h: what a stream of tar holds. Each function also takes gzip and zstd. */
#pragma once

#include "core/error.h"
#include "core/node.h"
#include "core/stream.h"

/* A callback need not read all of @content. */
typedef gboolean (*ImgUntarFunc)(const char *path, ImgStream content, void *data, GError **error);
typedef gboolean (*ImgUntarNodeFunc)(const ImgNode *node, ImgStream content, void *data,
                                     GError **error);

/* Hands each regular file to @take, until that fails. */
gboolean img_untar_each(ImgStream tar, ImgUntarFunc take, void *data, GError **error);

/* Hands every entry to @take, until that fails, as a node with a path, a mode, a size, a time and a
 * target. A hard link is an empty file. */
gboolean img_untar_nodes(ImgStream tar, ImgUntarNodeFunc take, void *data, GError **error);

/* Hands @take any @bytes, uncompressed. */
gboolean img_untar_uncompress(ImgStream bytes, ImgStreamFunc take, void *data, GError **error);
