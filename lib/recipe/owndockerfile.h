/* recipe/owndockerfile.h: a recipe made of a user's own Dockerfile and context. Private to this
 * folder. */
#pragma once

#include "recipe/composer.h"

/* Fills in the recipe from the entry's `dockerfile`. */
gboolean img_own_dockerfile_compose(const ImgComposer *composer, GError **error);
