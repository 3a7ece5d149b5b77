/* probe/image.h: what the checks know of the image, and what they all ask about it. */
#pragma once

#include "probe/asked.h"
#include "probe/link.h"

typedef struct {
    const char *arch;    /* As uname -m gives it. */
    const char *workdir; /* Where its commands start. */
    ImgRoles *roles;
    ImgTree *tree;
    ImgLoader *loader;
    int seconds; /* The time limit of each program that the present check runs. */

    /* Known once it is started. */
    const char *startup_trouble; /* Why its entrypoint did not run our command, or NULL. */
    const char *start_folder;    /* Where that leaves a command. */
    GPtrArray *pythons;
    GPtrArray *promised; /* Of ImgPromised. */
    GPtrArray *gpu_code; /* The libraries, programs and other files that hold kernels. */
    gboolean has_cuda;   /* It holds GPU code or CUDA's libraries. */
} ImgImage;

/* The image as it lies on disk. */
ImgImage *img_image_open(GError **error);

/* Goes through its entrypoint, and changes to a folder of our own. */
void img_image_start(ImgImage *image);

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

/* A name for the file at @path that stays the same from one version of its package to the next. */
const char *img_image_name_file(const ImgImage *image, const char *path);

/* Whether the file at @path is one of NVIDIA's own libraries or tools. */
gboolean img_image_is_nvidias(const ImgImage *image, const char *path);

/* Whether someone has put CUDA in it, and not only a package that can use CUDA. */
gboolean img_image_is_for_cuda(const ImgImage *image);
