/* recipe/compile.h: the packages that are built from source once, and kept as wheels: those that an
 * entry lists under `compile`, and those of its project file that have no wheel. Pure.
 *
 * Each is a pin of the call IMG_CALL_SOURCE, and has a call of its own for what it is built with. A
 * pin without a digest there is a package that the build borrows from the image, whose file is then
 * IMG_BORROWED; or it is Python's ABI, or the project's settings for the build. */
#pragma once

#include "recipe/recipe.h"

#define IMG_BORROWED "borrowed"

/* The call that has what the package @name is built with. */
char *img_compile_tools_call(const char *name);

typedef struct {
    const ImgPackagePin *pin; /* Borrowed from the recipe. */
    char *key;                /* Of its wheel: a hash of just what can change that. */
} ImgCompilation;

void img_compilation_free(ImgCompilation *compilation);

/* Where an image's packages are compiled. All of it is borrowed. */
typedef struct {
    const char *base;         /* The digest of the image that the compilers come with. */
    const GPtrArray *tools;   /* Of ImgRecipe: its twin's, or else the same as @lineage. */
    const GPtrArray *lineage; /* Of ImgRecipe: its own, and those of the images under it. */
} ImgBench;

/* Whether the lock has given @recipe anything to compile. */
gboolean img_compile_is_needed(const ImgRecipe *recipe);

/* For the planner: gives @recipe its compilations, and makes those a part of its key. */
void img_compile_add(ImgRecipe *recipe, const ImgWorkspace *workspace, const ImgSpec *spec,
                     const ImgBench *bench);
