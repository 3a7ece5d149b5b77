/* recipe/additions.h: the steps for an entry's `copy`, `files`, `run` and `workdir`. Private to
 * this folder.
 *
 * With any but the last, these are the recipe's additions. The rest is built first, tidied and
 * dated, and the additions are built on the image of that. So what they make is never tidied, and
 * they see each file with the time that it is published with. */
#pragma once

#include "recipe/composer.h"

/* Copies the entry's `files` for apt or dnf, which must be there before its packages are chosen,
 * and so are no additions. */
gboolean img_additions_add_apt_files(const ImgComposer *composer, GError **error);

/* Adds the entry's `workdir`, `copy`, other `files` and `run`. @user, as a USER line has it, is who
 * the image ends as, and gets what `run` leaves in the folders @owned. Commands run under
 * @activation, from img_activation_words(), and a last step records what that sets; it may be NULL.
 */
gboolean img_additions_add(const ImgComposer *composer, const char *user, const ImgList *owned,
                           const ImgList *activation, GError **error);
