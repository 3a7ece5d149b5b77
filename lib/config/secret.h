/* config/secret.h: where one of an entry's `secrets` comes from. It is read only for a build. */
#pragma once

#include "core/error.h"

#define IMG_NETRC "netrc" /* The secret that also logs in to package servers. */

/* One of the two is set. */
typedef struct {
    char *file, *env;
} ImgSecret;

/* The absolute path of its file, or NULL. One that is relative starts at @home. The caller frees
 * it. */
char *img_secret_path(const ImgSecret *secret, const char *home);

/* The caller owns it. */
GBytes *img_secret_read(const ImgSecret *secret, const char *home, GError **error);
