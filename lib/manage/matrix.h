/* manage/matrix.h: plans as jobs for a scheduler. Jobs share nothing but the registry: one builds a
 * candidate where there is no GPU, and the next tests and promotes it where there is one. Pure. */
#pragma once

#include "pipeline/plan.h"

typedef struct {
    char *id;
    const char *name;            /* The image's, borrowed from its plan. */
    const ImgPlatform *platform; /* NULL for linux/amd64 alone, and if the name says it. */
    gboolean gpu;
    const char *awaited; /* The name of the image whose build it waits for, or NULL. */
    const char *after;   /* The id of the job that it waits for, or NULL. */
    ImgList *command;
    char *script; /* The command, for a shell. */
} ImgCiJob;

/* Of ImgCiJob, for those of @plans that are not refused. @workdir is the workspace as the jobs see
 * it, or NULL. The caller owns the array. */
GPtrArray *img_matrix_jobs(const GPtrArray *plans, ImgGpuPolicy gpu, const char *workdir);
