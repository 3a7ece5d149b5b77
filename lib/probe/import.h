/* probe/import.h: importing Python packages, each in a process of its own. */
#pragma once

#include "probe/image.h"

typedef enum {
    IMG_IMPORT_WORKS,
    IMG_IMPORT_NEEDS_OUTSIDE, /* It wants a network, a display, a login or settings. */
    IMG_IMPORT_NEEDS_GPU,     /* It wants the driver, which is not attached. */
    IMG_IMPORT_LACKS_MODULE,  /* It wants a module of another distribution. */
    IMG_IMPORT_BROKEN,
} ImgImportResult;

typedef struct {
    const char *name; /* A module's, or a command's MODULE:FUNCTION. */
    ImgImportResult result;
    const char *error;
    gboolean crashed;
    GStrv mapped; /* The files that were loaded then, if it is a module and works. */
} ImgImport;

/* Whether @import was tried, and lacks nothing that the image should have. Accepts NULL. */
static inline gboolean img_import_is_sound(const ImgImport *import)
{
    return import && import->result <= IMG_IMPORT_NEEDS_GPU;
}

/* Whether @import, which may be NULL, has loaded the file at @path. */
gboolean img_import_has_loaded(const ImgImport *import, const char *path);

/* The first part of the dotted @name. Accepts NULL. */
const char *img_import_top(const char *name);

/* The name of the compiled module at @path; NULL if it is no module. */
const char *img_import_module(const ImgImage *image, const ImgPython *python, const char *path);

/* What a user imports to reach the file at @path: the outermost package around it, or else the
 * module that it is. NULL if there is neither. */
const char *img_import_root(const ImgImage *image, const ImgPython *python, const char *path);

/* The roots of all its libraries. */
GPtrArray *img_import_roots(const ImgImage *image, const ImgPython *python);

/* The modules of its distributions that were asked for. */
GPtrArray *img_import_asked(const ImgPython *python);

/* What to import in order to use a sample of the names that @module imports only once they are
 * used. */
const char *img_import_lazy_names(const char *module);

/* Imports those of @names that have not been tried, side by side. */
void img_import_all(const ImgImage *image, ImgPython *python, const GPtrArray *names);

/* Does what img_import_all() does for less, by trying all in one process first. What each has
 * loaded is then not known. */
void img_import_together(const ImgImage *image, ImgPython *python, const GPtrArray *names);

/* Borrowed. Imports it if that has not been done; NULL if there is no @name or no interpreter. */
const ImgImport *img_import(const ImgImage *image, ImgPython *python, const char *name);
