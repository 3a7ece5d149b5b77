/* core/secrets.h: keeping credentials out of what other programs print. */
#pragma once

#include "core/list.h"

#include <glib.h>

/* A copy of @text with *** for the password of any URL, for a signature or token in a URL's query,
 * and for the password of each proxy that the environment names. */
char *img_secrets_hide(const char *text);

/* The passwords, tokens and lines of a private key that a file with @text holds, and each login as
 * an HTTP header has it. */
ImgList *img_secrets_find_passwords(const char *text);

/* Adds to @words the forms in which a program may print the secret @value, or a password in it. */
void img_secrets_add_words(ImgList *words, GBytes *value);

/* A copy of @text with *** for each of @words. */
char *img_secrets_hide_words(const char *text, const ImgList *words);

/* Whether @text, which may be NULL, has a URL with a password or a token written out. */
gboolean img_secrets_in_url(const char *text);

/* Whether a variable with this @name and @value seems to hold a secret. */
gboolean img_secrets_looks_like(const char *name, const char *value);
