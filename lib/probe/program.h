/* probe/program.h: whether one of the image's programs can load, judged on paper. */
#pragma once

#include "probe/image.h"

typedef struct {
    const char *path;  /* Of the program, or of its interpreter. */
    const char *found; /* A sentence that starts with that one's name; NULL if nothing is wrong. */
    const char *later, *fix;
    gboolean is_doubtful; /* It may be as users want it. */
} ImgObstacle;

/* What keeps the program at @path from loading. If something may set the loader's path before it
 * starts, say so in @path_may_change: any library of the image then serves. */
ImgObstacle img_program_load(const ImgImage *image, const char *path, gboolean path_may_change);
