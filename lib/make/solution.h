/* make/solution.h: having a step's own installers choose its packages, in the engine. */
#pragma once

#include "files/untar.h"
#include "plan/target.h"

/* What a step that solves its packages has left in IMG_SOLVED. */
typedef struct {
    ImgUntarFunc take; /* Gets each file. */
    void *data;
} ImgSolutionReader;

/* Runs the target's recipe as far as its package @step, which is also given the files @orders: see
 * images/runtime/packages/install.sh. @only, unless NULL, takes the place of the step's pins. */
gboolean img_make_solution(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                           const ImgPackageStep *step, const ImgFileSet *orders,
                           const ImgPackageSet *only, ImgSolutionReader reader, GError **error);

/* The pins.tsv that uv makes for the target's pip step, which is given the files @orders. NULL,
 * with no error, wherever uv might not give what pip would. */
char *img_make_quick_solution(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                              const ImgFileSet *orders, GError **error);
