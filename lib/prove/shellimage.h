/* prove/shellimage.h: the image in which to look into what became of a name. */
#pragma once

#include "make/builder.h"
#include "plan/plan.h"
#include "prove/shell.h"

typedef struct {
    ImgLocalImage *local;
    ImgEngineRole role; /* Of the engine that has it. */
    const ImgPlatform *platform;
    const ImgSpec *spec;
    char *origin; /* Which image it is, in words. */
    ImgFailedStep
        *failed_step; /* If its build failed, it is the state before this step. Else NULL. */

    ImgPlan *plan; /* Private: what holds the spec. */
    ImgSpec *own_spec;
} ImgShellImage;

/* For a name: the newest build of its present key, in the engine or the registry, whether or not it
 * passed. If there is none, or a run would build another, it is built now. Any other image is
 * taken as `test` takes it. Fills @found, which must be zeroed, also if it fails. */
gboolean img_shell_image_find(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                              const ImgShellRequest *request, ImgShellImage *found, GError **error);
void img_shell_image_clear(ImgShellImage *found);
