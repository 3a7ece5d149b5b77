/* lock/mending.h: the entry that takes each mend as far as the solvers allow, and moves as little
 * else as it can. Nothing is built. */
#pragma once

#include "lock/mends.h"
#include "lock/trials.h"

/* It borrows all but @stays. */
typedef struct {
    const ImgTrials *trials;
    const ImgAuditor *auditor;
    const ImgLockEntry *earlier;
    const GPtrArray *mends; /* Of ImgMend. */
    gboolean dry_run;
    /* Whether the package of a pin's @kind is known to break the image at @version. */
    gboolean (*is_broken)(const char *kind, const char *name, const char *version, void *data);
    void *data;
    const ImgMap *foreign; /* Its keys are the image's lock files of other tools. */
    /* Of ImgMend, firm: what a solver would move without need. The caller frees. */
    GPtrArray *stays;
} ImgMending;

/* Lowers the aim of each mend until it can be met, and gives it an obstacle if that falls short.
 * Returns the entry that meets them all. */
ImgLockEntry *img_mending_settle(ImgMending *mending, GError **error);

/* After that: the entry that meets only @chosen, which is of ImgMend. */
ImgLockEntry *img_mending_solve(const ImgMending *mending, const GPtrArray *chosen, GError **error);
