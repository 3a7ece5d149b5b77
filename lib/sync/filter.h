/* sync/filter.h: which tags and platforms a sync takes. Pure. */
#pragma once

#include "oci/manifest.h"

/* Those of @tags that pass all that @job sets: tags[] and exclude[] (globs), regex (which must
 * match the whole tag) and versions (such as ">=12.4 <13", on the numbers that start the tag). */
json_t *img_filter_tags(const json_t *tags, const json_t *job, GError **error);

/* @index with only the images for @platforms, and their attestations. It is a copy of @index, with
 * the same digest, if nothing had to go; NULL with IMG_ERROR_NOT_FOUND if no image is left. */
ImgManifest *img_filter_platforms(const ImgManifest *index, const json_t *platforms,
                                  GError **error);
