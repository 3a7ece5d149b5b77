/* recipe/context.h: those of a recipe's steps and files that one call to the engine's builder is
 * given. What is added here (where images are kept, labels, authorities) is outside every key.
 *
 * The caller owns each context, which borrows its workspace and its recipe. */
#pragma once

#include "recipe/recipe.h"

/* The Dockerfile's name in a context, where a user's own may lie too. */
#define IMG_DOCKERFILE "Dockerfile.imgctl"

/* What the names of our images in the engine start with. */
#define IMG_LOCAL "localhost/imgctl/"

/* A draft is the engine's own image, before it is split into layers. Its name is IMG_LOCAL, one of
 * these, and the image's name. */
#define IMG_DRAFT "draft-"
#define IMG_DRAFT_UNDER IMG_DRAFT "under-"   /* What the additions are built on. */
#define IMG_DRAFT_AHEAD IMG_DRAFT "ahead-"   /* See make/ahead.h. */
#define IMG_DRAFT_LAID IMG_DRAFT "laid-"     /* What the finishing steps are built on. */
#define IMG_DRAFT_FINISH IMG_DRAFT "finish-" /* With the finishing steps. */
#define IMG_DRAFT_OVER IMG_DRAFT "over-"     /* With the additions. */

/* Where a step that solves its packages leaves the answer. */
#define IMG_SOLVED "/solved"

typedef struct {
    const ImgWorkspace *workspace;
    const ImgRecipe *recipe;
    ImgSteps *steps;
    ImgFileSet *files;        /* Without the Dockerfile. The caller may add to them. */
    GPtrArray *package_steps; /* Of ImgPackageStep, borrowed: those that it runs. */
    /* Borrowed. If the caller sets it, its last package step is given only these pins. */
    const ImgPackageSet *only;
    ImgSecretsNeed secrets;      /* Of the step that needs them most. */
    gboolean mounts_cache;       /* A step may see files that an earlier build has just made. */
    gboolean records_activation; /* Its image has IMG_ACTIVATION_RECORD, to be made variables. */
    gboolean is_offline;         /* Its steps have no network. */
    gboolean is_standalone;      /* It is for plain `docker build`. */
} ImgContext;

/* Accepts NULL. */
void img_context_free(ImgContext *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgContext, img_context_free)

/* Borrowed: the pins that @step, which is one of its own, is given; NULL if it is not locked. */
const ImgPackageSet *img_context_pins(const ImgContext *context, const ImgPackageStep *step);

/* The engine's name for @part. */
char *img_context_part_name(const ImgPart *part);

/* The whole image, taking its parts from the engine. */
ImgContext *img_context_for_image(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  const ImgMap *labels);

/* The draft of recipe/seams.h, with no labels, and without the parts in @left_out, which may be
 * NULL. The image @built, unless NULL, has the recipe's first @length steps. */
ImgContext *img_context_for_draft(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  const GPtrArray *left_out, const char *built, gsize length);

/* The finishing steps of @recipe, on @image, which has all before them. If it is @with_wheels, the
 * recipe's pip step comes first. */
ImgContext *img_context_for_finish(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                   const char *image, gboolean with_wheels);

/* The recipe's pip step alone, on @image, which has all before it. */
ImgContext *img_context_for_wheels(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                   const char *image);

/* The recipe's pip step alone, where it has the compilers. @image has the recipe's Python. If that
 * lacks them, @twin is the image that has, and is lent that Python. Else it is NULL. */
ImgContext *img_context_for_bench(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  const char *image, const char *twin);

/* Compiling the package @name on @bench, which the step of @prepared has got ready for it. */
ImgContext *img_context_for_compiling(const ImgContext *prepared, const char *bench,
                                      const char *name);

/* The additions of @recipe, which must be IMG_ADDITIONS_APART, on @image, which has the rest. */
ImgContext *img_context_for_additions(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                      const char *image);

/* The first @length steps of @recipe. That is one of its step_ends. */
ImgContext *img_context_for_steps(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  gsize length);

/* The image that holds nothing but the files of @part. */
ImgContext *img_context_for_part(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                 const ImgPart *part, const ImgMap *labels);

/* The image or the part as far as @step. */
ImgContext *img_context_for_step(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                 const ImgPackageStep *step);

/* Gives the package @step of @context the file @name, with @text. */
void img_context_order(ImgContext *context, const ImgPackageStep *step, const char *name,
                       const char *text);

/* Has @context keep nothing but what its last step leaves in IMG_SOLVED. */
void img_context_keep_solution(ImgContext *context);

/* @image, which was built of @recipe, with @variables set. */
ImgContext *img_context_for_variables(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                      const char *image, const ImgMap *variables);

/* What is known of the builder that will be given a context, and of the images it starts from. */
typedef struct {
    gboolean has_mounts;
    const ImgMap *shells; /* For an own Dockerfile, by the keys of its pins: see recipe/cafile.h. */
    gboolean has_triggers; /* An image that an own Dockerfile starts from has ONBUILD steps. */
} ImgBuilderTraits;

/* The files of @context with its IMG_DOCKERFILE, the pins of the steps that install packages, and
 * the authorities to trust. Without mounts those are copied in, and so stay in a layer; an own
 * Dockerfile, whose layers are published as they are, then gets none. */
ImgFileSet *img_context_write(const ImgContext *context, const ImgBuilderTraits *traits,
                              GError **error);

/* The files for plain `docker build`, whose Dockerfile has that name, and the parts as stages. */
ImgFileSet *img_context_standalone(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                   const ImgMap *labels, GError **error);
