/* pipeline/assemble.h: from a plan to the image that is checked and published.
 *
 * What the components add to the base is split into layers, and the image of those is loaded into
 * the engine. An entry's `files` and `run` are built on that, and all is split and loaded once
 * more. An own Dockerfile's image stays as it was built. */
#pragma once

#include "layer/assembly.h"
#include "pipeline/plan.h"

typedef struct {
    ImgLocalImage *local;     /* Tagged IMG_LOCAL<name>:<build>. */
    ImgAssembly *assembly;    /* Its layers; NULL if only the engine has them. */
    gint64 split_us, load_us; /* What making that took, and giving it to the engine. */
} ImgMade;

/* Fills @made, which must be zeroed. @shared is as for img_produce_image(). An image that holds
 * one of its secrets is IMG_ERROR_FAILED. */
gboolean img_assemble_image(ImgHosts *hosts, ImgTask *task, const ImgPlan *plan,
                            const ImgMap *shared, const char *build, ImgMade *made, GError **error);

void img_made_clear(ImgMade *made);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgMade, img_made_clear)
