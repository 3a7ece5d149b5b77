/* verify/verify.h: running an image's checks, and judging it. */
#pragma once

#include "recipe/recipe.h"

#include "engine/images.h"
#include "spec/spec.h"
#include "task/parallel.h"
#include "verify/attach.h"
#include "verify/uses.h"

/* What another machine is to run. It borrows all. */
typedef struct {
    const ImgFileSet *files; /* To be laid over the image. */
    const ImgList *command;
    ImgLineFunc take; /* Gets each line that is printed there, on one thread. */
    void *data;
} ImgCargo;

/* Takes the checks to a machine that has no engine of ours. */
typedef struct {
    /* Fails if the command did not start or end well, or once @task stops. */
    gboolean (*run)(ImgTask *task, const ImgCargo *cargo, void *data, GError **error);
    void *data;
} ImgCarrier;

/* A run of the GPU checks alone, for an image that has passed the others. */
typedef struct {
    const GPtrArray *machines; /* Of ImgMachine. Only a GPU that is one of them has a say. */
    const GPtrArray *needs;    /* Of ImgNeed, as those checks found; NULL if it has no GPU code. */
    const ImgList *waived;     /* The ids of those that failed under a waiver. */
    const ImgCarrier *carrier; /* In place of an engine; may be NULL. */
} ImgVisit;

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
    ImgGate *containers;
    ImgGate *gpu_turns;          /* NULL if the caller has taken its turn. */
    const ImgList *only;         /* The ids to run, or NULL for all. */
    const ImgList *left_out;     /* Checks that do not apply to this image; may be NULL. */
    gboolean inventory;          /* Also list the image's packages. */
    const ImgRecipe *recipe;     /* What the image was made of; may be NULL. */
    const ImgBaseline *baseline; /* What it must not fall behind; may be NULL. */
    gboolean is_baseline;        /* Only what works in it is wanted, as far as the probe tells. */
    gboolean leaves_gpu;         /* The GPU checks are for later visits. */
    gboolean only_needs;         /* Only what it needs of a machine is wanted. */
    const ImgVisit *visit;       /* May be NULL. */
} ImgVerify;

/* Always returns an outcome, which the caller owns. */
ImgOutcome *img_verify_run(ImgTask *task, const ImgVerify *verify);

/* Of ImgPackage: the image's packages alone. */
GPtrArray *img_verify_inventory(ImgTask *task, const ImgVerify *verify, GError **error);
