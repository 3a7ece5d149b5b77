/* recipe/environment.h: the variables of an image that is made of components. Private to this
 * folder. */
#pragma once

#include "recipe/draft.h"
#include "recipe/install.h"

/* Appends the ENV of the image that has @installs. */
void img_environment_append(const ImgDraft *draft, const GPtrArray *installs,
                            const ImgRequested *requested, GString *body);

/* Gives the same to the installer of @install, which runs before that line. The image's name is
 * left out, so that other images can share the step. */
void img_environment_lend(const ImgDraft *draft, const GPtrArray *installs,
                          const ImgRequested *requested, ImgInstall *install);
