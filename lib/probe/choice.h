/* probe/choice.h: sets of files, such as libops_cuda118.so and libops_cuda124.so, of which a Python
 * package loads the one for the CUDA in use. */
#pragma once

#include "probe/image.h"

typedef struct {
    const char *cuda;   /* What it chooses by, such as 12.4; NULL if the file is in no such set. */
    const char *wanted; /* The path of the member for just that CUDA, which may not exist. */
    const char *chosen; /* That, or else the nearest of its major version; or NULL. */
} ImgChoice;

/* Of the set that the file at @path belongs to. */
ImgChoice img_choice_find(const ImgImage *image, const char *path);

/* Whether the file at @path is in a set of which it is not the chosen member. */
gboolean img_choice_passes_over(const ImgImage *image, const char *path);
