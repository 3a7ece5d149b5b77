/* oci/referrer.h: manifests whose subject is an image, and the tags that list them. Pure. The
 * caller owns every result. */
#pragma once

#include "oci/manifest.h"

#define IMG_TYPE_OCI_EMPTY "application/vnd.oci.empty.v1+json"

/* A referrer of @subject that holds @file, and has its type. The blob of its config is
 * IMG_EMPTY_CONFIG. */
ImgManifest *img_referrer_new(const ImgManifest *subject, const ImgDescriptor *file,
                              const ImgMap *annotations, GError **error);

/* The entry for @referrer in a list of referrers. */
ImgDescriptor *img_referrer_describe(const ImgManifest *referrer);

/* The tag of the index that stands in for the referrers API. */
char *img_referrers_tag(const char *digest);

/* The tag of the image's signatures in cosign's older form. */
char *img_referrers_signature_tag(const char *digest);

/* A tag for the one referrer @digest of the image @subject: sha256-<hex>.<label>_<its own hex, cut
 * short>. @label is of letters, digits and underscores. */
char *img_referrer_tag(const char *subject, const char *label, const char *digest);

/* The label in @tag, if it is of img_referrer_tag(); else NULL. */
char *img_referrer_label(const char *tag);

/* Whether @tag is one that img_referrer_tag() gives the referrer @digest. */
gboolean img_referrer_is_tagged(const char *tag, const char *digest);

/* The digest of the image that @tag belongs to, if it is the tag of a list of referrers, of one
 * referrer or of cosign's; else NULL. */
char *img_referrers_subject(const char *tag);

/* Of ImgDescriptor, borrowed: @listed, and then those of @more that it lacks. */
GPtrArray *img_referrers_merge(const GPtrArray *listed, const GPtrArray *more);

/* Whether @error is one of the ways in which registries say that they have no referrers API. */
gboolean img_referrers_are_unsupported(const GError *error);
