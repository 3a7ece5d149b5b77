/* sync/referrers.h: copying the signatures and other manifests whose subject is an image. */
#pragma once

#include "sync/copy.h"

/* Copies what @from's referrers API lists for @digest, and returns how many @to lacked, or -1.
 * With @dry_run it only counts. */
int img_referrers_copy(ImgCopier *copier, ImgStore *from, ImgStore *to, const char *digest,
                       gboolean dry_run, GError **error);

/* Whether that API lists any. */
gboolean img_referrers_are_listed(ImgCopier *copier, ImgStore *from, const char *digest);

/* The index of referrers @ours, with any more that @to has in the index @there. The caller owns it.
 */
ImgManifest *img_referrers_keep_theirs(ImgCopier *copier, ImgStore *to, const ImgManifest *ours,
                                       const char *there, GError **error);
