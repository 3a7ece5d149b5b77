/* recipe/context.h: a recipe as build contexts, each with its IMG_DOCKERFILE. What is added here
 * (where images are kept, labels, the CA bundle) is outside every key. The caller owns each. */
#pragma once

#include "recipe/recipe.h"

/* The engine's name for a part. */
#define IMG_LOCAL "localhost/imgctl/"
char *img_context_part_name(const ImgPart *part);

/* The image, taking its parts from the engine. */
ImgFileSet *img_context_for_image(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  const ImgMap *labels);

/* The image with no labels, without the parts in @left_out, which may be NULL, and without the
 * additions if those can be built apart. In the engine it
 * is called IMG_LOCAL IMG_DRAFT <name>. The image @built, unless NULL, has its steps as far as
 * @length. */
#define IMG_DRAFT "draft-"
ImgFileSet *img_context_for_draft(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  const GPtrArray *left_out, const char *built, gsize length);

/* The additions of @recipe, on @image. In the engine those two are named as a draft is, but with
 * IMG_DRAFT_OVER and IMG_DRAFT_UNDER. */
#define IMG_DRAFT_OVER IMG_DRAFT "over-"
#define IMG_DRAFT_UNDER IMG_DRAFT "under-"
ImgFileSet *img_context_for_additions(const ImgRecipe *recipe, const char *image);

/* Its steps as far as @length, one of the recipe's step_ends. */
ImgFileSet *img_context_for_steps(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  gsize length);

ImgFileSet *img_context_for_part(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                 const ImgPart *part, const ImgMap *labels);

/* The image or the part as far as @step. What that leaves in IMG_SOLVED is all that is kept. */
#define IMG_SOLVED "/solved"
ImgFileSet *img_context_for_solving(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                    const ImgPackageStep *step, GError **error);

/* Whether the Dockerfile of one of those runs @step. */
gboolean img_context_runs(const ImgFileSet *context, const ImgPackageStep *step);

/* What is known of the engine that will build a context. */
typedef struct {
    gboolean has_mounts;
    /* For an own Dockerfile: the shell of each image that it starts from, as in ImgWrapper, and
     * whether one of those has ONBUILD instructions. */
    const ImgMap *shells;
    gboolean has_triggers;
} ImgContextUser;

/* Adds what the steps of @context are given: the pins of those that install packages, and the
 * authorities to trust. Without mounts they are copied in, and so stay in a layer; an own
 * Dockerfile, whose layers are published as they are, then gets none. */
gboolean img_context_supply(ImgFileSet *context, const ImgWorkspace *workspace,
                            const ImgRecipe *recipe, const ImgContextUser *user, GError **error);

/* The image with its parts as stages, under the name Dockerfile, for plain `docker build`. */
ImgFileSet *img_context_standalone(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                   const ImgMap *labels, GError **error);
