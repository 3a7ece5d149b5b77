/* lock/solve.h: choosing an image's packages, step by step. Each step is solved by its own
 * installer, in the engine, on top of the locked steps before it; and once, however many images
 * have it. */
#pragma once

#include "lock/holds.h"
#include "plan/plan.h"

enum { IMG_SOLVE_THREADS = 6 }; /* How many images to solve at once. Their builds are capped too. */

typedef struct {
    const char *name;           /* The id of a target: see spec/platforms.h. */
    const ImgLockEntry *images; /* Its base and other images. Its packages do not count. */
    /* The rest may be NULL. With none of them, all is as new as it can be. */
    const ImgLockEntry *earlier; /* Packages to stay at, as far as they can. */
    const ImgMap *released;      /* Those that need not stay, as ids of resolve/changes.h. */
    const ImgLockEntry *newest;  /* What was solved with no holds; it saves solving again. */
    const ImgMap *known;         /* Other images' answers, from img_solve_gather(). */
    gboolean dry_run;            /* Nothing is put in the mirror. */
    const GPtrArray *aims;       /* Of ImgAim: those that are to move away from @earlier. */
} ImgSolveRequest;

/* With a mirror, the files are uploaded there. Packages that conflict are IMG_ERROR_INVALID. */
ImgLockEntry *img_solve(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                        const ImgSolveRequest *request, GError **error);

/* The answers that @targets have. It borrows them, and the caller owns it. */
ImgMap *img_solve_gather(const GPtrArray *targets);

/* Uploads to the mirror the files that @entry has locked for the step @id. */
gboolean img_solve_collect(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *name, const ImgLockEntry *entry, const char *id,
                           GError **error);
