/* verify/packages.h: the packages in an image, and how two images differ in them. Pure. */
#pragma once

#include "core/list.h"
#include "oci/platform.h"

/* The kinds of the distribution itself, and of CUDA and cuDNN however they were installed. */
#define IMG_KIND_SYSTEM "os"
#define IMG_KIND_NVIDIA "nvidia"

typedef struct {
    char *kind; /* deb, rpm, conda, pypi, download, IMG_KIND_SYSTEM or IMG_KIND_NVIDIA */
    char *name, *version;
    char *place;
    char *platform; /* In the inventory of an index; else NULL. */
    /* Of a deb or an RPM: what it was built from. An RPM's source has no epoch. They are NULL in an
     * inventory of format 1. */
    char *source, *source_version;
    char *arch; /* As its package manager has it; may be NULL. */
} ImgPackage;

/* Whether it is a deb or an RPM. */
gboolean img_package_is_systems(const ImgPackage *package);

/* Gives a deb or an RPM its source. Where @name or @version is NULL or empty, it is the package's.
 */
void img_package_set_source(ImgPackage *package, const char *name, const char *version);

/* Borrowed, or NULL: the one of IMG_KIND_SYSTEM among @packages whose platform is @platform. */
const ImgPackage *img_packages_find_system(const GPtrArray *packages, const char *platform);

/* Whether one of @packages should have a source, and has none. */
gboolean img_packages_lack_sources(const GPtrArray *packages);

/* Of ImgPackage. */
GPtrArray *img_packages_new(void);
ImgPackage *img_packages_add(GPtrArray *packages, const char *kind, const char *name,
                             const char *version, const char *place);

typedef struct {
    char *kind, *name;
    char *before, *after; /* Its versions, parted by commas. NULL on the side where it is absent. */
    const ImgPlatform *platform; /* Where indexes are compared; else NULL. */
} ImgPackageChange;

/* Of ImgPackageChange, sorted. */
GPtrArray *img_packages_diff(const GPtrArray *before, const GPtrArray *after);
