/* recipe/packagestep.h: a component whose script runs under images/runtime/packages/install.sh,
 * since it installs an entry's packages or locked ones. */
#pragma once

#include "config/packageset.h"

/* Where its context has what that script is given, before its id; and where the script finds that.
 */
#define IMG_PACKAGES_FOLDER "packages/"
#define IMG_PACKAGES_RUNNER "_packages"
#define IMG_PACKAGES_MOUNT "/opt/imgctl/components/" IMG_PACKAGES_RUNNER

struct ImgPart;

/* Immutable. */
typedef struct {
    char *id;
    const struct ImgPart *part; /* NULL if it is in the recipe's body. */
    gsize end;                  /* Of its RUN, in the part's stages or in the body. */
    gboolean after_parts;

    /* A hash of what it asks for; and the same for a set that is on_base. NULL unless it is locked.
     */
    char *wants, *wants_on_base;
    char *servers;  /* A hash of the URLs that it names, of which those two have only the paths. */
    ImgList *after; /* The ids of the steps whose packages it builds on. */
    ImgPackageSet *set; /* NULL if the lock has none that answers it. */
} ImgPackageStep;

void img_package_step_free(ImgPackageStep *step);

/* Borrowed: the one of its two hashes that @set must have, to answer it. */
const char *img_package_step_wants(const ImgPackageStep *step, const ImgPackageSet *set);

/* @set may be NULL. */
gboolean img_package_step_accepts(const ImgPackageStep *step, const ImgPackageSet *set);
