/* recipe/recipe.h: all that goes into one image, and the key that stands for it. */
#pragma once

#include "config/pin.h"
#include "core/canonical.h"
#include "ledger/tag.h"
#include "recipe/packagestep.h"
#include "spec/spec.h"

/* Its name in a context, where a user's own may lie too. */
#define IMG_DOCKERFILE "Dockerfile.imgctl"

/* In the mount of a secret that a step cannot do without. */
#define IMG_SECRET_REQUIRED ",required=true"

/* A component that is made once, as an image of its own, and copied into all that have it. */
typedef struct ImgPart {
    char *id, *key;
    char *stages; /* Dockerfile text that makes "part-<id>" from "base" and "micromamba". */
    ImgFileSet *context;
    gboolean is_own; /* The workspace has added or changed its component. */
} ImgPart;

/* Immutable. */
typedef struct {
    char *key;
    char *body; /* Dockerfile text. It names stages, never the places that they come from. */
    ImgFileSet *context;
    GPtrArray *parts;         /* Of ImgPart. */
    GPtrArray *package_steps; /* Of ImgPackageStep, in the order in which they can be solved. */
    GArray *step_ends;        /* Of gsize: where in @body each step ends that others may share. */
    gsize additions_start, additions_end; /* Where `files` and `run` are: see recipe/additions.h. */
    ImgList *added_files;                 /* The paths in @context that only those use. */
    gboolean has_own_steps; /* The workspace's components or its Dockerfile.base run commands. */
    ImgMap *pins; /* What each image that it starts from is called in @body -> its ImgPin. */
    const ImgPin *origin; /* The one of those at the bottom of the image; NULL for scratch. */
    ImgMap *arguments;
    ImgMap *inputs; /* Each ingredient -> a short hash, so that a changed key can be explained. */
    gboolean own_dockerfile;
    GArray *features;    /* Of that Dockerfile: see recipe/features.h. NULL if there is none. */
    GPtrArray *problems; /* Of ImgProblem: warnings about the files that it reads. */
} ImgRecipe;

/* What a recipe is fixed to. */
typedef struct {
    const ImgPin *base; /* NULL for an own Dockerfile that does without. */
    /* Gives the pin of another image, borrowed. One that is @optional may be left unasked for. */
    const ImgPin *(*pin)(const char *reference, gboolean optional, void *data, GError **error);
    void *data;
    gboolean pins_packages;
    const ImgMap *packages; /* As an ImgLockEntry has them; may be NULL. */
} ImgRecipeSources;

/* The image that stands for the base of an own Dockerfile which can do without ours; else NULL.
 * Sets
 * *@prefers_ours if the Dockerfile would still use ours, or its version. The caller frees it. */
char *img_recipe_other_base(const ImgWorkspace *workspace, const ImgSpec *spec,
                            gboolean *prefers_ours);

/* Reads the files that the entry names. */
ImgRecipe *img_recipe_new(const ImgWorkspace *workspace, const ImgSpec *spec,
                          const ImgRecipeSources *sources, GError **error);
void img_recipe_free(ImgRecipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgRecipe, img_recipe_free)

/* What differs between two recipes' inputs, in words; "" if nothing. The caller frees it. */
char *img_recipe_explain_change(const ImgMap *before, const ImgMap *after);

/* A key, of format 1, for a shape and its values: see core/canonical.h. The caller frees it. */
#define img_recipe_key(shape, ...) img_canonical_hash(IMG_KEY_LENGTH, "[1," shape "]", __VA_ARGS__)
