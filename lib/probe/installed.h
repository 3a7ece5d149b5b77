/* probe/installed.h: what conda, dpkg and rpm have recorded of their packages. */
#pragma once

#include "probe/paths.h"

typedef struct {
    const char *name;
    GPtrArray *programs;      /* Its files in folders named bin or sbin. */
    GPtrArray *distributions; /* Its .dist-info and .egg-info entries. */
    gboolean is_chosen;       /* Its installer was asked for it by name. */
    gboolean is_dependency;
} ImgInstalled;

/* Of ImgInstalled: the packages of a conda prefix. */
GPtrArray *img_installed_by_conda(const char *prefix);

/* Of ImgInstalled: the system's packages among @names, and Debian's of Python. */
GPtrArray *img_installed_by_system(const GPtrArray *names);
