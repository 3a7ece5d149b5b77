/* evidence/sigtag.h: an image's signature in cosign's older form, under the tag sha256-<hex>.sig.
 * Podman, CRI-O, skopeo and Kyverno read only that. */
#pragma once

#include "evidence/key.h"
#include "sync/attached.h"

/* Signs @subject as an image of each of @repositories. The signatures that the tag has stay, and
 * nothing is written if these are among them. */
gboolean img_sigtag_add(const ImgSubject *subject, const ImgList *repositories, const ImgKey *key,
                        GError **error);
