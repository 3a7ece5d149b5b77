/* recipe/activation.h: giving an image the variables that `conda activate` would.
 *
 * Packages set them by scripts, so they are known only once the image is built, and no ENV line can
 * take a value from a step. Steps therefore run under images/runtime/activate.sh, a last one
 * records what it sets, and pipeline/activate.h adds that to the image. */
#pragma once

#include "recipe/draft.h"
#include "recipe/install.h"

/* Lines of NAME=VALUE. */
#define IMG_ACTIVATION_RECORD "/opt/imgctl/activated.env"

/* The words that run a command in the environment; NULL if the image has none, or if nothing that
 * this recipe does could bring a script or run after one. The caller owns it. */
ImgList *img_activation_words(const ImgDraft *draft, const GPtrArray *installs,
                              const ImgRequested *requested);

/* Appends the COPY that must come before the first use of those words. */
void img_activation_install(const ImgDraft *draft, GString *body);

/* Appends the step that writes the record. @user is who the image runs as. */
void img_activation_record(const ImgList *words, const char *user, GString *body);

/* Whether @dockerfile has that step. */
gboolean img_activation_is_recorded(const char *dockerfile);
