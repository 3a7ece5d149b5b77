/* published/trust.h: what a public key proves of a published image, and whether that image is meant
 * for consumers.
 *
 * A signature says that an image passed. Whether it was promoted or rolled back is in the tags of
 * the repository where it was published, and a copy that lacks those tags is taken on its
 * signature. */
#pragma once

#include "config/catalog.h"
#include "evidence/attestations.h"
#include "oci/ref.h"

typedef struct {
    char *digest; /* NULL if the image could not be found. */
    ImgAttestations attestations;
} ImgTrust;

/* Fails with IMG_ERROR_FAILED unless the key in @key_file has signed the image and a verdict of it,
 * and the newest such verdict is a pass. With a @platform, that part of an index is looked at.
 * Fills @trust, which must be zeroed, also if it fails. */
gboolean img_trust_check(ImgRegistry *registry, ImgTask *task, const ImgRef *image,
                         const ImgPlatform *platform, const char *key_file, ImgTrust *trust,
                         GError **error);
void img_trust_clear(ImgTrust *trust);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgTrust, img_trust_clear)

typedef struct {
    gboolean held, unpromoted, renamed;
} ImgAllowances;

/* Fails with IMG_ERROR_FAILED if @image, whose signed verdict @trust has, is rolled back, was never
 * promoted or goes under another image's name, unless that is @allowed. The `tags` of @catalog are
 * an image's own names. */
gboolean img_admission_check(ImgRegistry *registry, ImgTask *task, const ImgCatalog *catalog,
                             const ImgRef *image, const ImgTrust *trust,
                             const ImgAllowances *allowed, GError **error);
