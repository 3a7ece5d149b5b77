/* recipe/packagestep.h: a component that may install packages, and so is given the functions of
 * images/runtime/packages. */
#pragma once

#include "config/packageset.h"

/* Where its context has what that script is given, before its id; and where the script finds that.
 */
#define IMG_PACKAGES_FOLDER "packages/"
#define IMG_PACKAGES_MOUNT "/opt/imgctl/components/_packages"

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
    /* A hash of what else bears on the newest answer, and makes no earlier one wrong: the URLs that
     * it names, of which those two have only the paths, and its system's glibc. */
    char *servers;
    char *sources;      /* A hash of those paths alone; NULL if it names none. */
    ImgList *after;     /* The ids of the steps whose packages it builds on. */
    ImgPackageSet *set; /* NULL if the lock has none that answers it. */
} ImgPackageStep;

void img_package_step_free(ImgPackageStep *step);

/* Borrowed: the one of its two hashes that @set must have, to answer it. */
const char *img_package_step_wants(const ImgPackageStep *step, const ImgPackageSet *set);

/* @set may be NULL. */
gboolean img_package_step_accepts(const ImgPackageStep *step, const ImgPackageSet *set);
