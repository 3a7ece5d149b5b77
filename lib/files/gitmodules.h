/* files/gitmodules.h: what a .gitmodules file says. Private to this folder. */
#pragma once

#include <glib.h>

typedef struct {
    char *name, *url;
} ImgSubmodule;

/* What the file at @file says of the submodule at @path; NULL if nothing usable. */
ImgSubmodule *img_gitmodules_find(const char *file, const char *path);
void img_submodule_free(ImgSubmodule *submodule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgSubmodule, img_submodule_free)
