/* manage/trials.h: building and checking one image under entries that are not in the lock yet.
 * Nothing is published. */
#pragma once

#include "pipeline/plan.h"
#include "verify/outcome.h"

typedef struct {
    ImgVerdict verdict; /* IMG_VERDICT_NONE if the host got in the way. */
    GError *error;      /* Why it did not pass. */
    char *tag;          /* Its image in the engine, or NULL. */
} ImgTrial;

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlanInputs *inputs;
    const char *name; /* The id of a target. */
    const ImgPlatform *platform;
    ImgMap *by_key; /* Of ImgTrial. */
    guint builds;
} ImgTrials;

/* Borrows its arguments. */
ImgTrials img_trials_start(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *name, const ImgPlatform *platform);

/* What has been tried is not built again, unless that is asked for. The result is borrowed until
 * the next call. */
const ImgTrial *img_trials_run(ImgTrials *trials, const ImgLockEntry *entry, gboolean again);

/* Removes their images from the engine, but that of @kept, which may be NULL: a build will want its
 * layers. */
void img_trials_finish(ImgTrials *trials, const ImgTrial *kept);
