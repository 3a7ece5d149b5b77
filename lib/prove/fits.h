/* prove/fits.h: learning what any image needs of a machine, and where it has passed. */
#pragma once

#include "hosts/hosts.h"
#include "plan/inputs.h"

/* One image on one platform. */
typedef struct {
    char *name;                  /* As it was asked for. */
    char *ref;                   /* What was read or examined; NULL if there is nothing. */
    const ImgPlatform *platform; /* NULL unless the image has several. */
    gboolean is_examined;        /* Its needs come from an engine, not from its evidence. */
    GPtrArray *needs;            /* Of ImgNeed; NULL if it has no GPU code. */
    json_t *gpus;                /* Those that have passed it: see evidence/notes.h. May be NULL. */
    GError *error;               /* Why its needs are not known; else NULL. */
} ImgNeeded;

/* Of ImgNeeded, for each of @references. A name of the catalog stands for its `latest`, or for its
 * newest build if it was never promoted. An image whose evidence does not tell is examined. */
GPtrArray *img_fits_find(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                         const ImgList *references);

/* Whether a GPU that is what @machine says has passed @image. */
gboolean img_fits_is_proven(const ImgWorkspace *workspace, const ImgNeeded *image,
                            const ImgMachine *machine);
