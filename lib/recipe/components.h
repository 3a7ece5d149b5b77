/* recipe/components.h: the steps and the parts that install an image's components. Private to this
 * folder. */
#pragma once

#include "recipe/composer.h"
#include "recipe/install.h"

/* Adds those of @installs that are not inherited to the recipe. @activation is from
 * img_activation_words(), and may be NULL. */
gboolean img_components_add(const ImgComposer *composer, const GPtrArray *installs,
                            const ImgRequested *requested, const ImgList *activation,
                            GError **error);
