/* core/secrets.h: keeping credentials out of what other programs print. */
#pragma once

#include <glib.h>

/* A copy of @text with *** for the password of any URL, for a signature or token in a URL's query,
 * and for the password of each proxy that the environment names. The caller frees it. */
char *img_secrets_hide(const char *text);
