/* spec/gpus.h: GPU architectures and drivers. Pure. */
#pragma once

#include "config/workspace.h"

/* Reads a list such as "Ampere;9.0a+PTX" or "sm_90" into nvcc's numbers: 80, 86+PTX and 90a+PTX. */
ImgList *img_gpus_expand(const ImgWorkspace *workspace, const char *list, GError **error);

/* The row of cuda.tsv for this release's major and minor, borrowed, or NULL. */
const ImgCudaRelease *img_gpus_cuda_release(const ImgWorkspace *workspace, const char *cuda);

/* The last row, borrowed, or NULL. */
const ImgCudaRelease *img_gpus_newest_release(const ImgWorkspace *workspace);

typedef enum { IMG_MET_NO, IMG_MET_BY_SOME_BRANDS, IMG_MET_YES } ImgMet;

/* Whether NVIDIA's container runtime would start an image with this NVIDIA_REQUIRE_CUDA on
 * @machine. */
ImgMet img_gpus_requirement_met(const ImgWorkspace *workspace, const char *requirement,
                                const ImgMachine *machine);
