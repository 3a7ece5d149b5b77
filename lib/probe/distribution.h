/* probe/distribution.h: what an installed Python distribution, such as a wheel, says of itself. */
#pragma once

#include "probe/paths.h"

typedef struct {
    const char *path;
    gint64 size; /* As installed; -1 if that is not recorded. */
} ImgRecorded;

typedef struct {
    const char *name; /* In lower case, with dashes. */
    const char *version, *site;
    GPtrArray *requirements; /* Names, without those of its extras. */
    GPtrArray *extras;       /* The names that its extras require. */
    GPtrArray *tops;         /* The names of what it put directly in @site, without suffixes. */
    GPtrArray *libraries;    /* Of ImgRecorded. Empty under conda, which moves and edits them. */
} ImgDistribution;

/* The .dist-info and .egg-info entries of @site. */
GPtrArray *img_distribution_folders(const char *site);

ImgDistribution *img_distribution_read(const char *folder);

/* Group 0 is a folder's distribution, and 1 its version. */
#define IMG_DISTRIBUTION_FOLDER "(?:.*/)?([^-/]+)-([^-/]+?)(?:-[^/]*)?\\.(?:dist|egg)-info"

const char *img_distribution_normalise(const char *name);

/* Its record of the library at @path, or NULL. */
const ImgRecorded *img_distribution_recorded(const ImgDistribution *distribution, const char *path);

typedef enum { IMG_RECORDED_WHOLE, IMG_RECORDED_GONE, IMG_RECORDED_CHANGED } ImgRecordedState;
ImgRecordedState img_recorded_state(const ImgRecorded *recorded);
