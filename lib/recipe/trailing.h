/* recipe/trailing.h: the parts that a recipe copies in after its last step. No step sees them, so
 * the engine need not copy them: their files can go straight into the image's layers. Pure. */
#pragma once

#include "recipe/recipe.h"

/* Of ImgPart, borrowed and in order. The caller owns the array. */
GPtrArray *img_trailing_parts(const ImgRecipe *recipe);

/* The line with which a recipe copies @part in. The caller frees it. */
char *img_trailing_copy_line(const ImgPart *part);
