/* make/solver.h: one run of a step's installers, to choose its packages or to collect their files.
 */
#pragma once

#include "plan/plan.h"

typedef struct {
    ImgHosts *hosts;
    const ImgTarget *target;
    const ImgPackageStep *step;   /* If it has its set already, only the files are wanted. */
    const ImgPackageSet *earlier; /* May be NULL. */
    const ImgMap *orders;         /* Files for its script, such as earlier.tsv: see
                                     images/runtime/packages/install.sh. */
    gboolean same_sources; /* The earlier files may stay where their servers have dropped them. */
    gboolean dry_run;      /* Nothing is put in the mirror. */
    gboolean has_moved;    /* The earlier choice was made on other components, such as Python. */
} ImgSolverRun;

/* The step's packages. With a mirror, their files are uploaded there. A parent that is not
 * published must be in the engine. */
ImgPackageSet *img_solver_run(ImgTask *task, const ImgSolverRun *run, GError **error);

/* What @set records of where @step of @target looks for packages. */
char *img_solver_describe_sources(const ImgTarget *target, const ImgPackageStep *step,
                                  const ImgPackageSet *set);

/* Puts @set into @entry, for the @step of @owner, which is @target or its twin. Fails if that has
 * one already, since solving would then never end. */
gboolean img_solver_note(ImgLockEntry *entry, const ImgTarget *target, const ImgTarget *owner,
                         const ImgPackageStep *step, const ImgPackageSet *set, GError **error);

/* @target, which is not locked, as it would be planned if it had just been. Nothing is kept. */
ImgTarget *img_solver_solve_now(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                                GError **error);
