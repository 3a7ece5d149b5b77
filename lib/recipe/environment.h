/* recipe/environment.h: the variables of an image that is made of components. Private to this
 * folder. */
#pragma once

#include "recipe/composer.h"
#include "recipe/install.h"

/* Adds to the recipe the ENV of the image that has @installs. */
void img_environment_add(const ImgComposer *composer, const GPtrArray *installs,
                         const ImgRequested *requested);

/* Gives the image's variables to the script of @install, which runs before they are set. The
 * image's name is left out, so that other images can share the step. */
void img_environment_lend(const ImgComposer *composer, const GPtrArray *installs,
                          const ImgRequested *requested, ImgInstall *install);
