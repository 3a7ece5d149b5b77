/* recipe/finish.h: an entry's files, commands, user, working folder and entrypoint, as
 * instructions. Private to this folder. */
#pragma once

#include "recipe/draft.h"

/* Copies the entry's `files` for apt or dnf, which must be there before its packages are chosen. */
gboolean img_finish_add_apt_files(const ImgDraft *draft, GString *body, GError **error);

/* The rest of its `files`, and `run`. @user, as a USER line has it, is who the image ends as, and
 * gets what `run` leaves in the folders @owned. */
gboolean img_finish_add_contents(const ImgDraft *draft, const char *user, const ImgList *owned,
                                 GString *body, GError **error);
