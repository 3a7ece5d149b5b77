/* make/foundation.h: the files of a target's draft with its parts: see recipe/seams.h. Private to
 * this folder. */
#pragma once

#include "make/builder.h"

/* The image at the bottom of a target. Both are borrowed. */
typedef struct {
    const ImgLocalImage *image;
    const ImgStack *stack; /* NULL if it is not needed, or not to be had. */
} ImgBase;

typedef struct {
    ImgFileTree *tree;    /* What it adds to the base. NULL if it does not lie on the base. */
    ImgFileTree *listing; /* Of the base. */
    char *settings;       /* As ImgLocalImage has them. */
    gint64 built_at;      /* When the engine was done, as a g_get_monotonic_time(). */
    gboolean is_drafted;  /* The engine has the draft, under the tag that it was given. */
} ImgFoundation;

/* Fills the zeroed @made, even on failure. The engine builds the draft, as @tag, unless that is
 * known. */
gboolean img_foundation_make(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                             const char *tag, ImgFoundation *made, GError **error);

void img_foundation_clear(ImgFoundation *foundation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgFoundation, img_foundation_clear)

/* Gives @assembly, which lies on @base, to the engine as @name. */
ImgLocalImage *img_foundation_load_over(const ImgTargetBuilder *builder, ImgTask *task,
                                        const ImgBase *base, const ImgAssembly *assembly,
                                        const char *name, GError **error);

/* The image of @tree on @base. It is the same whenever they are, so that the engine's cache serves
 * what is built on it. It takes what it can of @used, which may be NULL, as ImgAssemblyRequest
 * says. */
ImgAssembly *img_foundation_assemble(ImgTask *task, const ImgBase *base, const ImgFileTree *tree,
                                     const char *settings, ImgAssembly *used, GError **error);

/* Has the engine hold @foundation, and returns its name there. It stays for the next build, until
 * it is pruned. */
char *img_foundation_load(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                          const ImgFoundation *foundation, GError **error);
