/* recipe/additions.h: an entry's `files` and `run`, which are built apart from the rest. Pure.
 *
 * The rest is built first, tidied and dated, and the additions are built on the image of that. So
 * what they make is never tidied, and they see each file with the time that it is published with.
 */
#pragma once

#include "recipe/draft.h"

/* Notes that they are the text from @start to @end in the recipe's body, if the entry has any. */
void img_additions_mark(const ImgDraft *draft, gsize start, gsize end);

/* Whether @recipe has additions. */
gboolean img_additions_exist(const ImgRecipe *recipe);

/* Dockerfile text that makes the additions on @image, which is built of the rest. NULL if there are
 * none, or if the rest leaves more behind than an image can hold. The caller frees it. */
char *img_additions_on(const ImgRecipe *recipe, const char *image);

/* The body of @recipe, without the additions if they can be built apart. The caller frees it. */
char *img_additions_leave_out(const ImgRecipe *recipe);
