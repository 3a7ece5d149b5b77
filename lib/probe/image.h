/* probe/image.h: what the checks know of the image, and what they all ask about it. */
#pragma once

#include "probe/link.h"
#include "probe/python.h"

typedef struct {
    const char *arch;    /* As uname -m gives it. */
    const char *workdir; /* Where its commands start. */
    ImgRoles *roles;
    ImgTree *tree;
    ImgLoader *loader;
    int seconds; /* The time limit of each program that the present check runs. */

    /* Known once it is started. */
    const char *startup_trouble; /* Why its entrypoint did not run our command, or NULL. */
    GPtrArray *pythons;
    gboolean has_cuda; /* It holds GPU code or CUDA's libraries. */
} ImgImage;

/* The image as it lies on disk. */
ImgImage *img_image_open(GError **error);

/* Goes through its entrypoint, and changes to a folder of our own. */
void img_image_start(ImgImage *image);

/* The image's processor, which under emulation is not the probe's. */
const char *img_image_arch(void);

/* What os-release says under @name, or NULL. */
const char *img_image_os_field(const char *name);

/* Changes to a new, empty folder. */
void img_image_enter_scratch(void);

/* The environment whose packages hold @path, or NULL. */
ImgPython *img_image_python_of(const ImgImage *image, const char *path);

/* The environment that has @library in its packages or its conda prefix, or NULL. */
ImgPython *img_image_python_with(const ImgImage *image, const char *library);

/* Where a library of @python's is loaded; with NULL, where one is loaded by a plain program. */
ImgScope img_image_scope(const ImgImage *image, const ImgPython *python);

/* Whether @path is a stub or a compat driver, which lie in folders so named. */
gboolean img_image_is_stand_in(const char *path);

/* The paths of the libraries, links included, whose names match @pattern. Each file comes once, and
 * stand-ins not at all. */
GPtrArray *img_image_libraries_named(const ImgImage *image, const char *pattern);

/* The architectures of the catalog's fleet, such as 90, as pointers. */
GPtrArray *img_image_fleet(void);
