/* spec/machines.h: which machines of the fleet decide about an image, and whether a GPU is one of
 * them. Pure. */
#pragma once

#include "spec/spec.h"

/* Whether @machine runs @spec's platform. One that names none is taken for the image's only one, or
 * for linux/amd64 among several. */
gboolean img_machine_runs_platform(const ImgMachine *machine, const ImgSpec *spec);

/* Of ImgMachine, borrowed: those that must pass @spec if it has GPU code. */
GPtrArray *img_machines_gating(const ImgSpec *spec);

/* A GPU as a run found it. It borrows its texts, each of which may be NULL. */
typedef struct {
    const char *arch;   /* Such as sm_90. */
    const char *driver; /* Such as 535.183.01. */
    const char *cuda;   /* The newest release that the driver in use is for. */
} ImgSeenGpu;

/* Why @seen is not what the catalog says of @machine; NULL if nothing that is known of it differs.
 * A driver must match as far as the catalog writes it; where it does not tell its number, its CUDA
 * must. */
char *img_machine_mismatch(const ImgWorkspace *workspace, const ImgMachine *machine,
                           const ImgSeenGpu *seen);

/* Borrowed, or NULL: a driver that runs what that of @seen does. */
const char *img_machine_driver_like(const ImgWorkspace *workspace, const ImgSeenGpu *seen);
