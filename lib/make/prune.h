/* make/prune.h: freeing the engine's disk of what we made and no longer need. Ours is what is
 * tagged under IMG_LOCAL; labels would not do, since users' images inherit them. */
#pragma once

#include "hosts/hosts.h"
#include "plan/inputs.h"

typedef struct {
    gint64 min_age; /* In seconds. What is younger may belong to a build that is under way. */
    gboolean dry_run;
} ImgPruneRequest;

/* Adds each tag that it removes to @removed. It prunes the shelf too, and sets *@freed to the bytes
 * that it has removed there. */
gboolean img_prune(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                   const ImgPruneRequest *request, ImgList *removed, gint64 *freed, GError **error);
