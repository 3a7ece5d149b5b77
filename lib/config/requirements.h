/* config/requirements.h: lines for pip, and the files that they lead to. Private to this folder. */
#pragma once

#include "config/requested.h"

#define IMG_PASSWORD_IN_URL                                                                        \
    "a URL has a password in it, which would reach the image; give the login as `secrets: "        \
    "{netrc: {file: ~/.netrc}}`"

/* Adds @lines to @requested, as if they were a requirements file in the workspace's @folder. */
gboolean img_requirements_add(const ImgWorkspace *workspace, const ImgList *lines,
                              const char *folder, ImgRequested *requested, GError **error);
