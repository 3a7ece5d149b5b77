/* probe/loader.h: where the image's dynamic loader finds a library. Nothing of the image is run. */
#pragma once

#include "probe/binary.h"

typedef struct ImgLoader ImgLoader;

/* A file as it was opened. Its own path counts for $ORIGIN, and its openers' RPATHs for its
 * needs. */
typedef struct ImgLoaded {
    const ImgBinary *binary;
    const char *path;
    const struct ImgLoaded *opener;
} ImgLoaded;

/* @arch is as uname -m gives it. Reads LD_LIBRARY_PATH and the loader's cache now. */
ImgLoader *img_loader_new(const char *arch);
void img_loader_free(ImgLoader *loader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgLoader, img_loader_free)

/* Borrowed. Each file is read once, by whatever links it is reached. NULL if there is none. */
const ImgBinary *img_loader_open(ImgLoader *loader, const char *path);

/* The path that @opener, which may be NULL, gets for @name; NULL if there is none. */
const char *img_loader_find(ImgLoader *loader, const char *name, const ImgLoaded *opener);

/* The loader's own program, or NULL in an image that has none. */
const char *img_loader_program(const ImgLoader *loader);

/* The paths in an ld.so.cache, in its order. */
GPtrArray *img_loader_read_cache(ImgSpan cache);
