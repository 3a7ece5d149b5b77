/* verify/verify.h: running an image's checks, and judging it. */
#pragma once

#include "engine/engine.h"
#include "spec/spec.h"
#include "task/parallel.h"

typedef struct {
    const ImgWorkspace *workspace;
    const ImgSpec *spec;
    ImgEngine *engine;
    const json_t *image; /* As the engine describes it. */
    const char *owner;
    /* Gives what img_attach_find() does, borrowed. Called only for an image that has use for a GPU.
     */
    const json_t *(*find_gpu)(ImgTask *task, void *data, GError **error);
    void *data;
    gboolean gpu_required;
    ImgGate *containers, *gpu_turns;
    const json_t *only; /* The ids to run, or NULL for all. */
    gboolean inventory; /* Also list the image's packages. */
} ImgVerify;

/* Sets "checks", "verdict", and where they are known "gpu" and "packages", in @result.
 * A failed check is no error. A fault of the host is, and leaves the verdict null. */
gboolean img_verify_run(ImgTask *task, const ImgVerify *verify, json_t *result, GError **error);

/* The image's packages alone: [{kind, name, version, place}]. */
json_t *img_verify_inventory(ImgTask *task, const ImgVerify *verify, GError **error);

/* What a GPU must make of @nonce: the sum that images/smoke/kernel.cu prints. */
guint32 img_verify_proof(guint32 nonce);
