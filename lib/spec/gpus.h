/* spec/gpus.h: GPU architectures and drivers. Pure. */
#pragma once

#include "spec/spec.h"

/* Reads a list such as "Ampere;9.0a+PTX" or "sm_90" into nvcc's numbers: 80, 86+PTX and 90a+PTX. */
ImgList *img_gpus_expand(const ImgWorkspace *workspace, const char *list, GError **error);

/* The architectures of @machine's GPUs, as bare numbers. */
ImgList *img_gpus_of_machine(const ImgWorkspace *workspace, const ImgMachine *machine);

/* The GPUs of @fleet, as bare numbers, on which code for none of @archs runs. Those are as
 * img_gpus_expand() gives them. */
ImgList *img_gpus_uncovered(const ImgWorkspace *workspace, const ImgList *archs,
                            const GPtrArray *fleet);

/* The newest architecture that @release can target, and whose native code runs on @gpu; or NULL. */
char *img_gpus_best_target(const ImgCudaRelease *release, const char *gpu);

/* The TORCH_CUDA_ARCH_LIST of an image with CUDA: its entry's `arch_list`, or else its release's,
 * with native code for each machine of its fleet. */
char *img_gpus_arch_list(const ImgWorkspace *workspace, const ImgSpec *spec);

/* The list for which an image's packages are compiled: @written, unless that is NULL; or its
 * entry's `arch_list`; or just its fleet's GPUs, if its release has code for all of them; or else
 * img_gpus_arch_list(). "" without CUDA. */
char *img_gpus_compiled_for(const ImgWorkspace *workspace, const ImgSpec *spec,
                            const char *written);

/* Borrowed: the newest release that @driver was made for. NULL if it is older than all. */
const ImgCudaRelease *img_gpus_release_of_driver(const ImgWorkspace *workspace, const char *driver);

/* The row of cuda.tsv for this release's major and minor, borrowed, or NULL. */
const ImgCudaRelease *img_gpus_cuda_release(const ImgWorkspace *workspace, const char *cuda);

/* The last row, borrowed, or NULL. */
const ImgCudaRelease *img_gpus_newest_release(const ImgWorkspace *workspace);

/* Borrowed: the newest release that @machine runs all of, with the compat driver of an image of
 * @cuda, which may be NULL, if it takes that. NULL if no limit is known. */
const ImgCudaRelease *img_gpus_limit(const ImgWorkspace *workspace, const ImgMachine *machine,
                                     const char *cuda);

/* What the release @cudnn asks of a @gpu that it does not run on, such as "sm_75 or newer"; NULL if
 * it runs there. A release that is written in part may be any that starts so. */
char *img_gpus_unmet_by_cudnn(const ImgWorkspace *workspace, const char *cudnn, const char *gpu);

typedef enum { IMG_MET_NO, IMG_MET_BY_SOME_BRANDS, IMG_MET_YES } ImgMet;

/* Whether NVIDIA's container runtime would start an image with this NVIDIA_REQUIRE_CUDA on
 * @machine. */
ImgMet img_gpus_requirement_met(const ImgWorkspace *workspace, const char *requirement,
                                const ImgMachine *machine);

/* Whether NVIDIA's hook, which alone reads that variable, may attach the GPUs of @machine. */
gboolean img_gpus_may_enforce(const ImgMachine *machine);
