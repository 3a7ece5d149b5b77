/* probe/cudnn.h: one copy of cuDNN. Its main library opens the others only at first use, so a
 * program that links and starts proves nothing about them. */
#pragma once

#include "probe/image.h"

typedef struct {
    const char *main, *home, *major;
    const char *version; /* As far as it is known. */
    const char *cuda;    /* The major version that it was built for, or NULL. */
    ImgPython *python;   /* Whose packages or prefix hold it; NULL for the system's. */
    GPtrArray *paths;    /* What to open, in order, to use it. The last is @main. */
    gboolean whole;
} ImgCudnn;

/* The main library of the cuDNN that programs built in the image get, or NULL. */
const char *img_cudnn_find_system(const ImgImage *image);

/* The main libraries of the copies that Python environments bring. */
GPtrArray *img_cudnn_find_private(const ImgImage *image);

/* What can be told from file names and headers. */
ImgCudnn *img_cudnn_new(const ImgImage *image, const char *main);
void img_cudnn_free(ImgCudnn *cudnn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgCudnn, img_cudnn_free)

/* Finds and opens all its libraries, and reports what is wrong with them. Sets the other fields. */
void img_cudnn_examine(const ImgImage *image, ImgCudnn *cudnn);

/* Its version, with the fourth number if anything states that. */
const char *img_cudnn_whole_version(const ImgCudnn *cudnn);

/* The names of the libraries that it opens at first use. */
GPtrArray *img_cudnn_list_parts(const ImgImage *image, const ImgCudnn *cudnn);

/* Whether it may open the library @name. */
gboolean img_cudnn_names(const ImgImage *image, const ImgCudnn *cudnn, const char *name);

/* The folder of the cudnn.h that a compilation would include, or NULL. */
const char *img_cudnn_find_headers(const ImgImage *image);

/* The version in the cudnn.h or cudnn_version.h of @folder, or NULL. Sets *@file to that header. */
const char *img_cudnn_header_version(const char *folder, const char **file);
