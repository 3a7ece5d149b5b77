/* files/checkout.h: the work of files/fetch.h's second process. Private to this folder. */
#pragma once

#include "core/error.h"
#include "core/list.h"

/* Makes @folder a checkout of @branch at @url, with the submodules that hold or lie under @paths,
 * which are absolute. A branch that the remote lacks is IMG_ERROR_NOT_FOUND. */
gboolean img_checkout_update(const char *url, const char *branch, const char *folder,
                             const ImgList *paths, GError **error);

/* Makes @branch at @url what it is in @folder, unless it has moved there since it was fetched. */
gboolean img_checkout_push(const char *url, const char *branch, const char *folder, GError **error);
