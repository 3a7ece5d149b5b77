/* verify/packages.h: the packages in an image, and how two images differ in them. Pure. */
#pragma once

#include "core/list.h"
#include "oci/platform.h"

typedef struct {
    char *kind; /* deb, rpm, conda or pypi */
    char *name, *version;
    char *place;
} ImgPackage;

/* Of ImgPackage. The caller owns it. */
GPtrArray *img_packages_new(void);
void img_packages_add(GPtrArray *packages, const char *kind, const char *name, const char *version,
                      const char *place);

typedef struct {
    char *kind, *name;
    char *before, *after; /* Its versions, parted by commas. NULL on the side where it is absent. */
    const ImgPlatform *platform; /* Where indexes are compared; else NULL. */
} ImgPackageChange;

/* Of ImgPackageChange, sorted. The caller owns it. */
GPtrArray *img_packages_diff(const GPtrArray *before, const GPtrArray *after);
