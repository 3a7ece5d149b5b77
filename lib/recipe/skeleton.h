/* recipe/skeleton.h: a recipe made of Dockerfile.base, with the entry's components and variables in
 * its two slots. Private to this folder. */
#pragma once

#include "recipe/composer.h"

/* Fills in the recipe from the workspace's Dockerfile.base. */
gboolean img_skeleton_compose(const ImgComposer *composer, GError **error);
