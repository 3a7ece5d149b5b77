/* recipe/packagestep.h: a component that may install packages, and so is given the functions of
 * images/runtime/packages. */
#pragma once

#include "config/packageset.h"

/* What a step's script is given lies in the context under this, followed by the step's id. */
#define IMG_PACKAGES_FOLDER "packages/"

/* Where the script finds what it is given. */
#define IMG_PACKAGES_MOUNT "/opt/imgctl/components/_packages"

/* Immutable. */
typedef struct ImgPackageStep {
    char *id;
    const struct ImgPart *part; /* NULL if it is among the recipe's own steps. */
    gsize end; /* How many steps of the part or the recipe there are up to its RUN. */
    gboolean after_parts;

    char *wants; /* A hash of what it asks for, with only the paths of URLs. NULL unless locked. */
    char *wants_on_base; /* A hash of its wants and its base, for a set that is on_base. */
    /* A hash of what else bears on the newest answer, and makes no earlier one wrong: the whole
     * URLs that it names, and its system's glibc. */
    char *servers;
    char *sources;      /* A hash of the paths of its URLs; NULL if it names none. */
    ImgList *after;     /* The ids of the steps whose packages it builds on. */
    ImgPackageSet *set; /* NULL if the lock has none that answers it. */
} ImgPackageStep;

void img_package_step_free(ImgPackageStep *step);

/* Borrowed: the one of its two hashes that @set must have, to answer it. */
const char *img_package_step_wants(const ImgPackageStep *step, const ImgPackageSet *set);

/* Whether @set, which may be NULL, answers @step. */
gboolean img_package_step_accepts(const ImgPackageStep *step, const ImgPackageSet *set);
