/* plan/matrix.h: plans as jobs for a scheduler. Jobs share nothing but the registry: one builds a
 * candidate where there is no GPU, and the next tests and promotes it where there is one. Pure. */
#pragma once

#include "plan/plan.h"

typedef struct {
    char *id;
    const char *name;            /* The image's, borrowed from its plan. */
    const char *family;          /* That of its furthest ancestor, or its own. */
    const ImgPlatform *platform; /* NULL for linux/amd64 alone, and if the name says it. */
    gboolean gpu;
    const char *awaited; /* The name of the image whose build it waits for, or NULL. */
    const char *after;   /* The id of the job that it waits for, or NULL. */
    ImgList *secrets; /* The variables that hold its secrets, and those of the images under it. */
    ImgList *command;
    char *script; /* The command, for a shell. */
} ImgCiJob;

/* Of ImgCiJob, for those of @plans that are not refused. @workdir is the workspace as the jobs see
 * it, or NULL. */
GPtrArray *img_matrix_jobs(const GPtrArray *plans, ImgGpuPolicy gpu, const char *workdir);

/* Of GPtrArray of ImgCiJob, borrowed: those of @jobs that are @on_gpu, or the others, for a
 * scheduler that has no order among them and takes at most @limit. A family's jobs are in one
 * batch, and if need be several families are. */
GPtrArray *img_matrix_batches(const GPtrArray *jobs, gboolean on_gpu, guint limit);

/* One command that does all of a batch. */
char *img_matrix_batch_script(const GPtrArray *batch);
