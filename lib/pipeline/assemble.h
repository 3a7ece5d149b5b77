/* pipeline/assemble.h: from a plan to the image that is checked and published.
 *
 * The engine runs the recipe, and so makes a *draft*. What that adds to its base is split into
 * layers, and the image of those is loaded back. An own Dockerfile's image stays as it was built.
 */
#pragma once

#include "layer/assembly.h"
#include "pipeline/plan.h"

typedef struct {
    ImgLocalImage *local;     /* Tagged IMG_LOCAL<name>:<build>. */
    ImgAssembly *assembly;    /* NULL if it is as the engine built it. */
    gint64 split_us, load_us; /* What making that took, and giving it to the engine. */
} ImgMade;

/* Fills @made, which must be zeroed. @shared is as for img_produce_image(). */
gboolean img_assemble_image(ImgSession *session, ImgTask *task, const ImgPlan *plan,
                            const ImgMap *shared, const char *build, ImgMade *made, GError **error);

void img_made_clear(ImgMade *made);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgMade, img_made_clear)
