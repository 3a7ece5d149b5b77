/* config/secret.h: where one of an entry's `secrets` comes from. It is read only for a build. */
#pragma once

#include "core/error.h"

#define IMG_NETRC "netrc" /* The secret that also logs in to package servers. */

/* Either its file or its variable is set. */
typedef struct {
    char *file, *env;
} ImgSecret;

/* The absolute path of its file, or NULL. One that is relative starts at @home. */
char *img_secret_path(const ImgSecret *secret, const char *home);

GBytes *img_secret_read(const ImgSecret *secret, const char *home, GError **error);
