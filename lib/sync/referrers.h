/* sync/referrers.h: copying the signatures and other manifests whose subject is an image. */
#pragma once

#include "sync/copy.h"

/* Copies what @from's referrers API lists for @digest, and returns how many @to lacked, or -1.
 * With @dry_run it only counts. */
int img_referrers_copy(ImgCopier *copier, ImgStore *from, ImgStore *to, const char *digest,
                       gboolean dry_run, GError **error);
