/* published/ancestry.h: what has become of the builds under a child's.
 *
 * A child's label names the digest of its parent that it lies on. If that build has been rolled
 * back or fails the parent's present checks, so it is with the child's, and with all on top of
 * that. */
#pragma once

#include "published/published.h"

typedef struct {
    ImgDestination *destination;
    ImgList *hashes; /* Of its present checks, on each of its platforms. */
} ImgAncestor;

/* As img_published_find(), and for a child also where its ancestors are published. */
ImgPublished *img_ancestry_find(ImgHosts *hosts, ImgTask *task, const ImgSpec *spec,
                                GError **error);

/* Sets *@footing to the worst that holds under the image or index @digest of @published. Whether
 * the parent's build has been tested at all is asked only @if_tested. */
gboolean img_ancestry_judge(ImgTask *task, const ImgPublished *published, const char *digest,
                            gboolean if_tested, ImgFooting *footing, GError **error);
