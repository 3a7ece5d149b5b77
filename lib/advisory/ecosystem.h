/* advisory/ecosystem.h: OSV's names for the places that packages come from. Pure. */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;   /* Also the folder of its dump. */
    const char *kind;   /* Of its packages, as an inventory has it. */
    const char *system; /* The ID in os-release; NULL for PyPI. */
    /* A pattern for what follows the name in a record. Its groups are the mark of fixes that need a
     * subscription, and the release. */
    const char *suffix;
    guint numbers; /* How many of a system's version name its release. */
} ImgEcosystem;

extern const ImgEcosystem IMG_PYPI;

/* What a release starts with where its fixes need a subscription. */
#define IMG_PAID "paid "

/* NULL if OSV has none for the system with that ID. */
const ImgEcosystem *img_ecosystem_of_system(const char *system);

/* The release of @ecosystem that a record means by @written: "" for all. NULL if it means another
 * ecosystem, or a branch of this one that images do not follow. */
char *img_ecosystem_read_release(const ImgEcosystem *ecosystem, const char *written);
