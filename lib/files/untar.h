/* files/untar.h: the files in a stream of tar. */
#pragma once

#include "core/error.h"
#include "core/stream.h"

/* It need not read all of @content. */
typedef gboolean (*ImgUntarFunc)(const char *path, ImgStream content, void *data, GError **error);

/* Hands each regular file to @take, until that fails. */
gboolean img_untar_each(ImgStream tar, ImgUntarFunc take, void *data, GError **error);
