/* make/render.h: writing a build context into a folder that may hold other things.
 *
 * The Dockerfile ends with a comment for each file that was written, so that the next render knows
 * its own, and the context gains no file that the image would not have. */
#pragma once

#include "plan/plan.h"

/* Each is NULL if the work did not get as far. */
typedef struct {
    ImgPlan *plan;
    const ImgTarget *target; /* For the chosen platform. */
    char *command;           /* The `docker build` for it. */
} ImgRendered;

/* Fills @rendered, which must be zeroed, also if it fails. */
gboolean img_render(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs, const char *name,
                    const char *folder, ImgRendered *rendered, GError **error);
void img_rendered_clear(ImgRendered *rendered);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgRendered, img_rendered_clear)
