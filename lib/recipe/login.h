/* recipe/login.h: giving an image's variables to those who log in to it, as through ssh or Slurm.
 */
#pragma once

#include "recipe/composer.h"

/* Adds the steps that write down the variables @names, and the base's search paths, as the steps so
 * far have set them. */
void img_login_add(const ImgComposer *composer, const ImgList *names);
