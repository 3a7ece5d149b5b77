/* lock/solverun.h: running one package step in the engine, to learn what it installs and to put
 * those files in the mirror. Private to this folder. */
#pragma once

#include "plan/plan.h"

typedef struct {
    ImgHosts *hosts;
    const ImgTarget *target;
    const ImgPackageStep *step;   /* If it has its set already, only the files are wanted. */
    const ImgPackageSet *earlier; /* May be NULL. */
    const char *holds;     /* NULL, or earlier.tsv: see images/runtime/packages/install.sh. */
    gboolean same_sources; /* The earlier files may stay where their servers have dropped them. */
    gboolean dry_run;      /* Nothing is put in the mirror. */
} ImgSolveRun;

/* What @set records of where @step of @target looks for packages. */
char *img_solve_sources(const ImgTarget *target, const ImgPackageStep *step,
                        const ImgPackageSet *set);

ImgPackageSet *img_solve_run(ImgTask *task, const ImgSolveRun *run, GError **error);
