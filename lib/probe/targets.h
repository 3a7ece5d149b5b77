/* probe/targets.h: what GPU code was compiled for, and on which GPUs it then runs. Pure. */
#pragma once

#include "probe/binary.h"

typedef struct {
    guint arch;  /* 90 for sm_90. */
    char suffix; /* 'a' for that GPU alone, 'f' for its family, else 0. */
    gboolean ptx;
} ImgGpuTarget;

/* Of ImgGpuTarget: those of a .nv_fatbin section, each once and in order. */
GArray *img_targets_read(ImgSpan fatbin);

gboolean img_targets_runs_on(ImgGpuTarget target, guint gpu);
gboolean img_targets_any_runs_on(const GArray *targets, guint gpu);

/* Such as "sm_80,sm_90a,compute_90". */
const char *img_targets_describe(const GArray *targets);
