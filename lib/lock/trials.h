/* lock/trials.h: building and checking one target as other entries of the lock would have it. */
#pragma once

#include "plan/plan.h"
#include "prove/baseline.h"
#include "prove/prove.h"

/* It borrows the first four. The rest start as zero. */
typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlanInputs *inputs;
    const ImgSpec *spec;

    guint builds;
    ImgMap *proofs;        /* The tag in the engine of each that was tried -> its ImgProof. */
    ImgBaseline *baseline; /* Looked up for the first that is built. */
} ImgTrials;

/* The target with @entry, which may be NULL, as its lock. Always returns one. */
ImgTarget *img_trials_plan(const ImgTrials *trials, const ImgLockEntry *entry, ImgPlanDepth depth);

/* With @locked, what `lock` would make of it; else the newest of everything. */
ImgLockEntry *img_trials_solve(const ImgTrials *trials, const ImgLockEntry *locked,
                               gboolean dry_run, GError **error);

/* Borrowed until the next call. What has been tried is built again only if asked for. */
const ImgProof *img_trials_run(ImgTrials *trials, const ImgLockEntry *entry, gboolean again);

/* Of ImgPackage: the inventory of a published build with the key of @target. NULL unless the
 * registry gives a whole one. */
GPtrArray *img_trials_read_published(const ImgTrials *trials, const ImgTarget *target);

/* Of ImgPackage: the inventory of @target, which is built to learn it unless it is published. */
GPtrArray *img_trials_list_packages(const ImgTrials *trials, const ImgTarget *target,
                                    GError **error);

/* Frees what they own, and removes their images from the engine. That of @kept, which may be NULL,
 * stays: a build will want its layers, and so will the trials of its children. */
void img_trials_end(ImgTrials *trials, const ImgProof *kept);
