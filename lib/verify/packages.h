/* verify/packages.h: the packages in an image, and how two images differ in them. Pure. */
#pragma once

#include "core/list.h"
#include "oci/platform.h"

/* The kinds of the distribution itself, and of CUDA and cuDNN however they were installed. */
#define IMG_KIND_SYSTEM "os"
#define IMG_KIND_NVIDIA "nvidia"

typedef struct {
    char *kind; /* deb, rpm, conda, pypi, IMG_KIND_SYSTEM or IMG_KIND_NVIDIA */
    char *name, *version;
    char *place;
    char *platform; /* In the inventory of an index; else NULL. */
} ImgPackage;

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
