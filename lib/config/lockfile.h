/* config/lockfile.h: images/catalog.lock.json, format 1:
 *
 *     {"version": 1, "images": {NAME: {"wants": ..., "base": PIN, "others": {REF: PIN}}}}
 *
 * "wants" is the question that the base answered, so that an edited entry is noticed. "others" are
 * the image's further inputs, such as micromamba. A PIN is described in resolve/resolver.h. */
#pragma once

#include "config/workspace.h"

/* The "images" object; empty if there is no file. The caller owns it. */
json_t *img_lockfile_load(const ImgWorkspace *workspace, GError **error);

/* Writes it atomically, with sorted keys, into the user's folder. */
gboolean img_lockfile_save(const ImgWorkspace *workspace, json_t *images, GError **error);
