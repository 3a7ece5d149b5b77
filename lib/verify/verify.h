/* verify/verify.h: running an image's checks, and judging it. */
#pragma once

#include "engine/images.h"
#include "spec/spec.h"
#include "task/parallel.h"
#include "verify/attach.h"
#include "verify/uses.h"

typedef struct {
    const ImgWorkspace *workspace;
    const ImgSpec *spec;
    ImgEngine *engine;
    const ImgLocalImage *image;
    const char *owner;
    /* Gives what img_attach_find() does, borrowed. Called only if the image has use for a GPU. */
    const ImgGpuAccess *(*find_gpu)(ImgTask *task, void *data, GError **error);
    void *data;
    gboolean gpu_required;
    gboolean is_emulated; /* The checks then get more time. */
    ImgGate *containers, *gpu_turns;
    const ImgList *only;         /* The ids to run, or NULL for all. */
    const ImgList *left_out;     /* Checks that do not apply to this image; may be NULL. */
    gboolean inventory;          /* Also list the image's packages. */
    const ImgBaseline *baseline; /* What it must not fall behind; may be NULL. */
    gboolean is_baseline;        /* Only what works in it is wanted, as far as the probe tells. */
} ImgVerify;

/* Always returns an outcome, which the caller owns. */
ImgOutcome *img_verify_run(ImgTask *task, const ImgVerify *verify);

/* Of ImgPackage: the image's packages alone. */
GPtrArray *img_verify_inventory(ImgTask *task, const ImgVerify *verify, GError **error);
