/* make/draft.h: a *draft* is the engine's own image of a recipe, before it is split into
 * layers. Its files are taken out of it, without our installers' times and leavings. */
#pragma once

#include "make/builder.h"

typedef struct {
    ImgLocalImage *image;
    gint64 built_at;   /* When the engine was done, as a g_get_monotonic_time(). */
    ImgFileTree *tree; /* What it adds to the base. NULL if it does not lie on the base. */
} ImgDraft;

/* Builds the target's recipe as @tag, without the additions that are built apart. Parts that no
 * step follows are not in the image, only in the tree. Fills the zeroed @draft as far as it gets.
 */
gboolean img_draft_build(const ImgTargetBuilder *builder, ImgTask *task, const ImgLocalImage *base,
                         const char *tag, ImgDraft *draft, GError **error);

void img_draft_clear(ImgDraft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgDraft, img_draft_clear)
