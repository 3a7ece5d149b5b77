/* recipe/components.h: the steps and the parts that install an image's components, and the
 * variables that those set. Private to this folder. */
#pragma once

#include "recipe/composer.h"
#include "recipe/install.h"

/* Adds those of @installs that are not inherited to the recipe. @activation is from
 * img_activation_words(), and may be NULL. */
gboolean img_components_add(const ImgComposer *composer, const GPtrArray *installs,
                            const ImgRequested *requested, const ImgList *activation,
                            GError **error);

/* Adds to the recipe the ENV of the image that has @installs. */
void img_components_add_variables(const ImgComposer *composer, const GPtrArray *installs,
                                  const ImgRequested *requested);

/* Adds the steps that give those variables to logins too: see recipe/login.h. */
void img_components_add_login(const ImgComposer *composer, const GPtrArray *installs,
                              const ImgRequested *requested);
