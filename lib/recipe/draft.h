/* recipe/draft.h: a recipe in the making, for its two makers. Private to this folder. */
#pragma once

#include "config/requested.h"
#include "recipe/recipe.h"

typedef struct {
    const ImgWorkspace *workspace;
    const ImgSpec *spec;
    const ImgRecipeSources *sources;
    ImgRecipe *recipe;
} ImgDraft;

gboolean img_draft_from_components(const ImgDraft *draft, GError **error);
gboolean img_draft_from_dockerfile(const ImgDraft *draft, GError **error);

/* PATH -> the folders of the entry's `path`, if it has any. The caller owns it. */
ImgMap *img_draft_paths(const ImgDraft *draft);

/* Fails if one of the entry's secrets is among @files, which are from the workspace's @path. */
gboolean img_draft_refuse_secrets(const ImgDraft *draft, const ImgFileSet *files, const char *path,
                                  GError **error);

/* Each appends the entry's field of that name, if it has one. */
void img_draft_add_workdir(const ImgDraft *draft, GString *body);
void img_draft_add_entrypoint(const ImgDraft *draft, GString *body);

#define IMG_APT_FILES_INPUT "files for apt"

enum { IMG_INPUT_HASH_LENGTH = 8 };

/* Records the ingredient @name, from a shape and its values: see core/canonical.h. */
#define img_draft_add_input(draft, name, ...)                                                      \
    img_map_put((draft)->recipe->inputs, name,                                                     \
                img_canonical_hash(IMG_INPUT_HASH_LENGTH, __VA_ARGS__))
