/* core/gpuarch.h: on which GPUs code runs that was compiled for an architecture. Pure. */
#pragma once

#include <glib.h>

typedef struct {
    guint arch;  /* 90 for sm_90. */
    char suffix; /* 'a' for that GPU alone, 'f' for its family, else 0. */
    gboolean ptx;
} ImgGpuArch;

gboolean img_gpuarch_runs_on(ImgGpuArch code, guint gpu);
