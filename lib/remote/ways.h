/* remote/ways.h: the ways of img_remote_run(). Private to this folder. */
#pragma once

#include "remote/remote.h"

/* Runs it as a pod. Sets *@state, which the caller frees, to what the pod was last waiting for. */
gboolean img_pod_run(ImgTask *task, const ImgRemoteRun *run, char **state, GError **error);

/* Runs it as a job of Slurm's, through srun. */
gboolean img_slurm_run(ImgTask *task, const ImgRemoteRun *run, GError **error);

/* A name for a pod or a job, which no other has. */
static inline char *img_remote_new_name(void)
{
    return g_strdup_printf("imgctl-check-%08x%08x", g_random_int(), g_random_int());
}
