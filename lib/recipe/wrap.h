/* recipe/wrap.h: putting a program in front of the command of each RUN in a Dockerfile. Pure. */
#pragma once

#include "core/list.h"

typedef struct {
    const ImgList *words; /* The program, which runs the arguments that follow these. */
    /* A folder of the context that it needs, or NULL, and where it is to be in the step. */
    const char *folder, *target;
    gboolean has_mounts; /* Without them the folder is copied, and the program must remove it. */
} ImgWrapper;

/* A command that was written for a shell becomes that shell's argument. With mounts, every line
 * keeps its number. The caller frees the result. */
char *img_wrap_runs(const char *dockerfile, const ImgWrapper *wrapper);
