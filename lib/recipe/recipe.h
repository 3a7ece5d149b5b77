/* recipe/recipe.h: all that goes into one image, and the key that stands for it. */
#pragma once

#include "spec/spec.h"
#include "task/task.h"

#define IMG_DOCKERFILE                                                                             \
    "Dockerfile.imgctl" /* Its name in a context, where a user's own may lie too. */

typedef struct {
    char *id, *key;
    char *
        stages; /* Dockerfile text that makes the stage "part-<id>" from "base" and "micromamba". */
    ImgFileSet *context;
} ImgPart;

typedef struct {
    char *key;
    char *body; /* Dockerfile text. It names stages, never the places that they come from. */
    ImgFileSet *context;
    GPtrArray *parts; /* Of ImgPart. */
    json_t *prefixes; /* The length of @body at the end of each step that others may share. */
    json_t *pins;     /* What each image that it starts from is called in @body -> its pin. */
    json_t *arguments;
    json_t *inputs; /* Each ingredient -> a short hash, so that a changed key can be explained. */
    gboolean own_dockerfile;
    GArray *features; /* Of that Dockerfile: see recipe/features.h. NULL if there is none. */
} ImgRecipe;

/* Gives the pin of an image besides the base, borrowed: see resolve/resolver.h. */
typedef json_t *(*ImgPinFunc)(const char *reference, void *data, GError **error);

/* @base is a pin. Reads files only if the entry has a Dockerfile of its own. */
ImgRecipe *img_recipe_new(const ImgWorkspace *workspace, const ImgSpec *spec, json_t *base,
                          ImgPinFunc pin, void *data, GError **error);
void img_recipe_free(ImgRecipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgRecipe, img_recipe_free)

/* For the two makers of recipes. */
typedef struct {
    const ImgWorkspace *workspace;
    const ImgSpec *spec;
    json_t *base;
    ImgPinFunc pin;
    void *data;
    ImgRecipe *recipe;
} ImgDraft;

gboolean img_recipe_from_components(const ImgDraft *draft, GError **error);
gboolean img_recipe_from_dockerfile(const ImgDraft *draft, GError **error);

/* The entry's `path` as {PATH: folders}, or {}. The caller owns it. */
json_t *img_recipe_paths(const ImgSpec *spec);

/* The ids of @files, for a hash. The caller owns them. */
json_t *img_recipe_file_ids(const ImgFileSet *files);

/* Records one ingredient, taking @value. */
void img_recipe_add_input(ImgRecipe *recipe, const char *name, json_t *value);

/* The first 16 hex digits of the hash of @value, under the key's format version. */
char *img_recipe_key(json_t *value);
