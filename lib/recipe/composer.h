/* recipe/composer.h: a recipe in the making. Private to this folder. */
#pragma once

#include "config/requested.h"
#include "recipe/recipe.h"

typedef struct {
    const ImgWorkspace *workspace;
    const ImgSpec *spec;
    const ImgRecipeSources *sources;
    ImgRecipe *recipe;
} ImgComposer;

/* Fills in the recipe from the workspace's Dockerfile.base. */
gboolean img_skeleton_compose(const ImgComposer *composer, GError **error);

/* Fills in the recipe from the entry's `dockerfile`. */
gboolean img_own_dockerfile_compose(const ImgComposer *composer, GError **error);

/* The images that the target of the entry's `dockerfile` is made with, as that names them. NULL if
 * it cannot be read. */
ImgList *img_own_dockerfile_images(const ImgWorkspace *workspace, const ImgSpec *spec);

/* Borrowed: the pin of the donor @name, which may be NULL, noted as an ingredient. NULL if it is
 * none. */
const ImgPin *img_composer_take_donor(const ImgComposer *composer, const char *name);

/* PATH -> the folders of the entry's `path`, if it has any. */
ImgMap *img_composer_paths(const ImgComposer *composer);

/* Fails if one of the entry's secrets is among @files, which are from the workspace's @path. */
gboolean img_composer_refuse_secrets(const ImgComposer *composer, const ImgFileSet *files,
                                     const char *path, GError **error);

/* Adds a RUN of @words to @steps. It has @flags, which may be NULL, and after those the mounts of
 * the entry's secrets, unless they are unused. Returns it, borrowed. */
ImgStep *img_composer_add_run(const ImgComposer *composer, ImgSteps *steps, const ImgList *flags,
                              ImgSecretsNeed secrets, const ImgList *words);

/* Adds the entry's `workdir` to the recipe, if it has one. */
void img_composer_add_workdir(const ImgComposer *composer);

/* Adds to the recipe what the entry has of `entrypoint`, `cmd`, `expose`, `healthcheck` and
 * `image_labels`. */
void img_composer_add_start(const ImgComposer *composer);

#define IMG_APT_FILES_INPUT "files for apt"

enum { IMG_INPUT_HASH_LENGTH = 8 };

/* Records the ingredient @name, from a shape and its values: see core/canonical.h. */
#define img_composer_add_input(composer, name, ...)                                                \
    img_map_put((composer)->recipe->inputs, name,                                                  \
                img_canonical_hash(IMG_INPUT_HASH_LENGTH, __VA_ARGS__))
