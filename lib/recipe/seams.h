/* recipe/seams.h: how a recipe's steps are shared out, so that the engine copies no part and
 * installs no wheel whose layers are known. Pure.
 *
 *     the draft      the steps before the parts, and later ones that stand alone
 *     the parts      are laid over the draft's files; with it they make the *foundation*
 *     the wheels     are laid over that; the pip step runs only for what cannot be
 *     the finish     all later steps, if one of them may look at parts or wheels
 *     the additions  see recipe/additions.h
 *
 * Parts that a late component follows stay in the draft. So does everything, where the steps leave
 * more behind than an image holds. */
#pragma once

#include "recipe/recipe.h"

/* Fills in the trailing parts, the wheels and the finish of @recipe, which has all its steps. */
void img_seams_find(ImgRecipe *recipe);

typedef enum { IMG_IN_DRAFT, IMG_IN_WHEELS, IMG_IN_FINISH, IMG_IN_ADDITIONS } ImgStepHome;

/* Where the step with the number @index is built. The copying of any part is in the draft. */
ImgStepHome img_seams_place(const ImgRecipe *recipe, gsize index);

gboolean img_seams_has_finish(const ImgRecipe *recipe);
