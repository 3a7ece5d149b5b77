/* plan/matrix.h: plans as jobs for a scheduler. Jobs share nothing but the registry: one builds a
 * candidate where there is no GPU, one for each kind of machine tests it, and the last to pass it
 * promotes it. Pure. */
#pragma once

#include "plan/plan.h"

typedef struct {
    char *id;
    const char *name;            /* The image's, borrowed from its plan. */
    const char *family;          /* That of the image that all else is made of, or its own. */
    const ImgPlatform *platform; /* NULL for linux/amd64 alone, and if the name says it. */
    gboolean gpu;                /* It tests on a GPU, */
    gboolean is_on_gpu;          /* which is one of the machine that it runs on. */
    const char *machine;         /* The name of the fleet's machine that it tests on, or NULL. */
    const char *awaited;         /* The name of the image whose build it waits for, or NULL. */
    ImgList *after;              /* The ids of the jobs that it waits for, that one's first. */
    ImgList
        *secrets; /* The variables that hold its secrets, and those of the images that it needs. */
    ImgList *command;
    char *script; /* The command, for a shell. */
} ImgCiJob;

typedef struct {
    ImgGpuPolicy gpu;
    const char *workdir; /* The workspace as the jobs see it, or NULL. */
    const char
        *gpu_pod; /* Tests make pods with this resource, in place of using an engine; or NULL. */
} ImgMatrixOptions;

/* Of ImgCiJob, for those of @plans that are not refused. */
GPtrArray *img_matrix_jobs(const GPtrArray *plans, const ImgMatrixOptions *options);

/* Of GPtrArray of ImgCiJob, borrowed: those of @jobs that are @on_gpu, or the others, for a
 * scheduler that has no order among them and takes at most @limit. A family's jobs are in one
 * batch, and if need be several families are. */
GPtrArray *img_matrix_batches(const GPtrArray *jobs, gboolean on_gpu, guint limit);

/* One command that does all of a batch. */
char *img_matrix_batch_script(const GPtrArray *batch);
