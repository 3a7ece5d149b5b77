/* published/trust.h: what a public key proves of a published image. */
#pragma once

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
