/* recipe/activation.h: giving an image the variables that `conda activate` would.
 *
 * Packages set them by scripts, so they are known only once the image is built, and no ENV line can
 * take a value from a step. Steps therefore run under images/runtime/activate.sh, a last one
 * records what it sets, and img_context_for_variables() adds that to the image. */
#pragma once

#include "recipe/composer.h"
#include "recipe/install.h"

/* Lines of NAME=VALUE. */
#define IMG_ACTIVATION_RECORD "/opt/imgctl/activated.env"

/* The words that run a command in the environment; NULL if the image has none, or if nothing that
 * this recipe does could bring a script or run after one. */
ImgList *img_activation_words(const ImgComposer *composer, const GPtrArray *installs,
                              const ImgRequested *requested);

/* Adds to the recipe the COPY that must come before any step that has img_activation_words(). */
void img_activation_install(const ImgComposer *composer);

/* Adds the steps that write the record. @user is who the image runs as. */
void img_activation_record(const ImgList *words, const char *user, ImgSteps *steps);
