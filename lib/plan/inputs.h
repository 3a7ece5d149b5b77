/* plan/inputs.h: what plans are made from. It is a plain value that borrows all it points to.
 * Nobody edits one that they were given: other inputs are a changed copy. */
#pragma once

#include "config/lockfile.h"
#include "ledger/run.h"
#include "spec/spec.h"

/* All but the workspace and the run may be zero. */
typedef struct {
    const ImgWorkspace *workspace;
    ImgRun run; /* What the run of each image starts from: a time, a stamp and a rank. */
    const ImgLock *lock;
    const ImgList *unlocked;    /* The names that are planned as if the lock lacked them. */
    const GPtrArray *platforms; /* Of ImgPlatform: the only ones to work on. */
    gboolean rebuild;
    gboolean pins_packages; /* Whatever the catalog says. */
    gboolean with_source;   /* Plans of every depth get the hashes of plan/source.h. */

    const ImgMap *parents;  /* The id of a target -> ImgParent: those that this run has built. */
    const ImgList *implied; /* The names that are built only since others need them. */
    const ImgList *needed;  /* The ids of the implied images' platforms that those are made for. */
} ImgPlanInputs;

/* A run that starts now. One that has waited in a queue is as old as its copy of the workspace,
 * which was made at @submitted. If that copy @is_stale, it was last true at @stale_since. */
ImgRun img_inputs_start_run(gint64 submitted, gboolean is_stale, gint64 stale_since);

/* Borrowed: the entry that @spec is to be planned with, or NULL. */
const ImgLockEntry *img_inputs_locked(const ImgPlanInputs *inputs, const ImgSpec *spec);

/* Whether @spec is on a platform that is worked on. */
gboolean img_inputs_choose(const ImgPlanInputs *inputs, const ImgSpec *spec);

/* Sets *@platform to the one that is worked on, or to NULL for any. Fails if there are several. */
gboolean img_inputs_one_platform(const ImgPlanInputs *inputs, const ImgPlatform **platform,
                                 GError **error);
