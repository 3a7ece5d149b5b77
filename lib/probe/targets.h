/* probe/targets.h: what GPU code was compiled for, and by which CUDA. Pure. */
#pragma once

#include "core/gpuarch.h"
#include "probe/binary.h"

typedef struct {
    ImgGpuArch code;
    guint isa; /* The version of its PTX or its machine code's format: 88 for 8.8. */
} ImgGpuTarget;

/* Of ImgGpuTarget: those of a .nv_fatbin section or a .fatbin file, each once and in order. */
GArray *img_targets_read(ImgSpan fatbin);

/* Of ImgGpuTarget: the one of a .ptx file, or none. */
GArray *img_targets_read_ptx(const char *text);

/* Of ImgGpuTarget: the one of a .cubin file, or none. */
GArray *img_targets_read_cubin(ImgSpan file);

/* Whether any runs on @gpu, under a driver that compiles PTX up to the version @newest_ptx. */
gboolean img_targets_run_on(const GArray *targets, guint gpu, guint newest_ptx);

/* The oldest major version of CUDA that can have made all of them; 0 if nothing tells. */
guint img_targets_cuda(const GArray *targets);

/* Such as "sm_80,sm_90a,compute_90". */
const char *img_targets_describe(const GArray *targets);
