/* files/fetch.h: keeping a checkout of a remote branch.
 *
 * libgit2 cannot be interrupted while it waits for a server, so the work is done by a second
 * process of this same program, which can be killed. */
#pragma once

#include "core/list.h"
#include "task/task.h"

/* Makes @folder a checkout of @branch at @url, whatever was changed in it, with the submodules that
 * hold or lie under @paths. Logs in with the user's ssh agent, or with $IMGCTL_GIT_TOKEN. A failure
 * other than a wrong branch is IMG_ERROR_UNAVAILABLE. */
gboolean img_fetch_checkout(ImgTask *parent, const char *url, const char *branch,
                            const char *folder, const ImgList *paths, gint64 time_limit,
                            GError **error);

/* Pushes @branch from a checkout that img_fetch_checkout() keeps, over what was last fetched of it.
 * It logs in as a fetch does. */
gboolean img_fetch_push(ImgTask *parent, const char *url, const char *branch, const char *folder,
                        gint64 time_limit, GError **error);

/* For main() to call first. In the process that fetches or pushes, does that and returns TRUE. */
gboolean img_fetch_serve(char **arguments);
