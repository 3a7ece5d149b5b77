/* probe/distribution.h: what an installed Python distribution, such as a wheel, says of itself. */
#pragma once

#include "probe/requirement.h"

typedef struct {
    const char *path;
    gint64 size; /* As installed; -1 if that is not recorded. */
} ImgRecorded;

/* A program that the installer wrote, to call a function. */
typedef struct {
    const char *name;
    const char *target; /* MODULE:FUNCTION */
} ImgScript;

typedef struct {
    const char *name; /* In lower case, with dashes. */
    const char *version, *site, *folder;
    const char *installer;   /* Such as pip or conda; NULL if it is not recorded. */
    GPtrArray *requirements; /* Of ImgRequirement: those that apply, and those of its extras. */
    GPtrArray *tops;         /* The names of what it put directly in @site, without suffixes. */
    /* What it is installed for: the module of its name, or else all its public ones. */
    GPtrArray *modules;
    GPtrArray *commands;  /* Of ImgScript, without those of its extras. */
    GPtrArray *files;     /* As recorded, from @site. */
    GPtrArray *libraries; /* Of ImgRecorded. Empty under conda, which moves and edits them. */

    /* Set by probe/asked.h. */
    gboolean is_asked;      /* Someone wanted it for its own sake. */
    gboolean is_dependency; /* Another package of any installer requires it. */
} ImgDistribution;

/* The .dist-info and .egg-info entries of @site. */
GPtrArray *img_distribution_folders(const char *site);

/* @python is the whole version of the Python that sees it, or NULL; @arch the image's processor. */
ImgDistribution *img_distribution_read(const char *folder, const char *python, const char *arch);

/* Group 0 is a folder's distribution, and 1 its version. */
#define IMG_DISTRIBUTION_FOLDER "(?:.*/)?([^-/]+)-([^-/]+?)(?:-[^/]*)?\\.(?:dist|egg)-info"

/* Its name and version. */
const char *img_distribution_title(const ImgDistribution *distribution);

/* Whether it was asked for, and has a name such as cupy-cuda12x that says it is for NVIDIA's GPUs.
 */
gboolean img_distribution_is_asked_for_gpu(const ImgDistribution *distribution);

/* Whether it requires the distribution @name; with @extras, also for an extra. */
gboolean img_distribution_requires(const ImgDistribution *distribution, const char *name,
                                   gboolean extras);

/* Its record of the library at @path, or NULL. */
const ImgRecorded *img_distribution_recorded(const ImgDistribution *distribution, const char *path);

typedef enum { IMG_RECORDED_WHOLE, IMG_RECORDED_GONE, IMG_RECORDED_CHANGED } ImgRecordedState;
ImgRecordedState img_recorded_state(const ImgRecorded *recorded);
