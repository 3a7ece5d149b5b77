/* lock/trials.h: making and proving one target under entries that are not in the lock yet.
 * Nothing is published. */
#pragma once

#include "plan/plan.h"
#include "prove/prove.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlanInputs *inputs;
    const char *id; /* Of the target. */
    const ImgPlatform *platform;
    ImgMap *proofs; /* The tag in the engine of each that was tried -> its ImgProof. */
    guint builds;
} ImgTrials;

/* Borrowed until the next call. What has been tried is not built again, unless that is asked for.
 */
const ImgProof *img_trials_run(ImgTrials *trials, const ImgLockEntry *entry, gboolean again);

/* Removes their images from the engine, but that of @kept, which may be NULL: a build will want its
 * layers, and so will the trials of its children. */
void img_trials_remove(const ImgTrials *trials, const ImgProof *kept);
