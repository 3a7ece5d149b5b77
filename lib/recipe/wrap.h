/* recipe/wrap.h: putting a program in front of the command of each RUN in a Dockerfile. Pure. */
#pragma once

#include "core/map.h"

typedef struct {
    const ImgList *words; /* The program, which runs the arguments that follow these. */
    /* A folder of the context that it needs, or NULL, and where it is to be in the step. */
    const char *folder, *target;
    gboolean has_mounts; /* Without them the folder is copied, and the program must remove it. */
    /* The images that stages start from, each with its shell as an ImgList, which is empty for the
     * usual one. If this is given, a stage on any other image may have no shell, so its commands
     * are left alone until it has used one. */
    const ImgMap *shells;
} ImgWrapper;

/* A command that was written for a shell becomes that shell's argument. With mounts, every line
 * keeps its number. The caller frees the result. */
char *img_wrap_runs(const char *dockerfile, const ImgWrapper *wrapper);
