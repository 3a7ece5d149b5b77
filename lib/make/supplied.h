/* make/supplied.h: what the steps of a build are given, and the image must not keep. */
#pragma once

#include "layer/leaks.h"
#include "recipe/context.h"

/* The proxy variables that each step has. */
ImgMap *img_supplied_proxies(void);

/* id -> GBytes: the secrets of @entry, if a step of @context mounts any. One that is missing is a
 * failure unless the steps can do without. */
ImgMap *img_supplied_secrets(const ImgEntry *entry, const ImgContext *context, GError **error);

/* What to look for in an image of @entry: its secrets, and the passwords of the proxies. A secret
 * that cannot be read here is left out. */
ImgLeaks *img_supplied_leaks(const ImgWorkspace *workspace, const ImgEntry *entry);
