/* pipeline/gather.h: the files of a recipe's components, as our installers' times and leavings are
 * taken out of them. The engine runs the recipe, and its image of that is a *draft*. */
#pragma once

#include "pipeline/builder.h"

typedef struct {
    ImgLocalImage *draft;
    gint64 drafted_at; /* When that was done, as a g_get_monotonic_time(). */
    ImgFileTree *tree; /* What it adds to the base. NULL if it does not lie on the base. */
} ImgGathered;

/* Builds the target's recipe, without what recipe/additions.h builds apart, as @tag. Parts that no
 * step follows are not in the draft, only in the tree. @shared is as for img_produce_image(). Fills
 * @gathered, which must be zeroed, as far as it gets. */
gboolean img_gather_components(const ImgPlanBuilder *builder, ImgTask *task, const ImgMap *shared,
                               const ImgLocalImage *base, const char *tag, ImgGathered *gathered,
                               GError **error);

void img_gathered_clear(ImgGathered *gathered);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgGathered, img_gathered_clear)
