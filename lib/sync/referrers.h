/* sync/referrers.h: copying the signatures and other manifests whose subject is an image. */
#pragma once

#include "sync/copy.h"

/* Copies what @from's referrers API lists for @digest, and returns how many @to lacked, or -1.
 * With @dry_run it only counts. */
int img_referrers_copy(ImgCopier *copier, ImgStore *from, ImgStore *to, const char *digest,
                       gboolean dry_run, GError **error);

/* Borrowed, of ImgDescriptor: what the referrers API of @from lists for @digest. NULL if it has no
 * such API, or fails. */
const GPtrArray *img_referrers_list(ImgCopier *copier, ImgStore *from, const char *digest);

/* What the target's index of referrers should be: the entries of the source's, @ours, and any more
 * in the target's index @there, which is "" if it has none. An entry that neither end has the
 * manifest of is left out. Sets *@is_whole to whether the target has all the others. */
ImgManifest *img_referrers_combine(ImgCopier *copier, ImgStore *from, ImgStore *to,
                                   const ImgManifest *ours, const char *there, gboolean *is_whole,
                                   GError **error);
