/* probe/import.h: importing Python packages, each in a process of its own, and what a failure
 * means. */
#pragma once

#include "probe/image.h"

typedef enum {
    IMG_IMPORT_WORKS,
    IMG_IMPORT_NEEDS_GPU,    /* It wants the driver, which is not attached. */
    IMG_IMPORT_LACKS_MODULE, /* It wants a module of another distribution. */
    IMG_IMPORT_BROKEN,
} ImgImportResult;

typedef struct {
    const char *name;
    ImgImportResult result;
    const char *error;
    gboolean crashed;
    GStrv mapped; /* The files that it loaded, if it works. */
} ImgImport;

/* What a user imports to reach the file at @path: the outermost package around it, or else the
 * module that it is. NULL if there is neither. */
const char *img_import_root(const ImgImage *image, const ImgPython *python, const char *path);

/* The roots of all its libraries. */
GPtrArray *img_import_roots(const ImgImage *image, const ImgPython *python);

/* Imports those of @names that have not been tried, side by side. */
void img_import_all(const ImgImage *image, ImgPython *python, const GPtrArray *names);

/* Borrowed. Imports it if that has not been done; NULL if there is no @name or no interpreter. */
const ImgImport *img_import(const ImgImage *image, ImgPython *python, const char *name);

/* Whether the file at @path only came with a dependency, of packages that import without loading
 * it. */
gboolean img_import_is_spare(const ImgImage *image, ImgPython *python, const char *path);

/* Whether the failure of a root will break a user, and does not only concern an optional part. */
gboolean img_import_is_fault(const ImgImage *image, ImgPython *python, const ImgImport *root);
