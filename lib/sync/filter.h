/* sync/filter.h: which tags and platforms a sync takes. Pure. */
#pragma once

#include "oci/manifest.h"

/* What is not set is NULL, and takes all. */
typedef struct {
    ImgList *tags, *exclude; /* Globs. */
    char *regex;             /* It must match the whole tag. */
    char *versions;          /* Such as ">=12.4 <13", on the numbers that start the tag. */
    ImgList *platforms;
    gboolean referrers; /* Signatures and the like go with their images. */
} ImgSyncFilter;

/* Those of @tags that pass all of @filter. */
ImgList *img_filter_tags(const ImgList *tags, const ImgSyncFilter *filter, GError **error);

/* @index with only the images for @platforms, and their attestations. It is @index itself if
 * nothing had to go; NULL with IMG_ERROR_NOT_FOUND if no image is left. */
ImgManifest *img_filter_platforms(const ImgManifest *index, const ImgList *platforms,
                                  GError **error);
