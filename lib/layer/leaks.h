/* layer/leaks.h: finding a build's secrets in the layers that it has made. */
#pragma once

#include "layer/assembly.h"

/* What to look for. Immutable once it is filled. */
typedef struct ImgLeaks ImgLeaks;

ImgLeaks *img_leaks_new(void);
void img_leaks_free(ImgLeaks *leaks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgLeaks, img_leaks_free)

/* Adds the secret @value, which messages call @title: as a whole, and each password, token or line
 * of a private key in it; as written, escaped for a URL and in base64. */
void img_leaks_add(ImgLeaks *leaks, const char *title, GBytes *value);

gboolean img_leaks_is_empty(const ImgLeaks *leaks);

/* Fails with IMG_ERROR_FAILED, and names the file, if one of the secrets is in the config of @image
 * or in a layer that it holds. A file that is compressed with gzip or zstd is looked into. A known
 * layer is not, since it was when it was made. */
gboolean img_leaks_check(const ImgLeaks *leaks, ImgTask *task, const ImgAssembly *image,
                         GError **error);
