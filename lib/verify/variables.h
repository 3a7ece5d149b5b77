/* verify/variables.h: what the checks are told of the name, the fleet and the image's settings.
 */
#pragma once

#include "recipe/recipe.h"

#include "engine/images.h"
#include "spec/spec.h"
#include "verify/uses.h"

/* Environment variables. */
ImgMap *img_variables_make(const ImgWorkspace *workspace, const ImgSpec *spec,
                           const ImgLocalImage *image, guint32 nonce);

/* Adds what was imported in @baseline, which may be NULL, so that it is tried again. */
void img_variables_add_baseline(ImgMap *variables, const ImgBaseline *baseline);

/* Adds the packages that a project file or `compile` has given to an image of @recipe, which may be
 * NULL. */
void img_variables_add_locked(ImgMap *variables, const ImgRecipe *recipe);
