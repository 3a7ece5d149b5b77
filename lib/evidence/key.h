/* evidence/key.h: an ECDSA P-256 key. Immutable; threads may share it. */
#pragma once

#include "core/error.h"

typedef struct ImgKey ImgKey;

/* From PEM, as people save it. Fails with IMG_ERROR_INVALID, in words that hold nothing of @pem. */
ImgKey *img_key_read_private(GBytes *pem, GError **error);

/* From the PEM of a public key, or of a private one for its public half. Fails with
 * IMG_ERROR_INVALID, in words that hold nothing of @pem. */
ImgKey *img_key_read_public(GBytes *pem, GError **error);

void img_key_free(ImgKey *key); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgKey, img_key_free)

/* Borrowed: the SHA-256 of its public half in base64, by which Sigstore names a key. */
const char *img_key_hint(const ImgKey *key);

/* The signature of @message with SHA-256, in base64. */
char *img_key_sign(const ImgKey *key, GBytes *message, GError **error);
gboolean img_key_verify(const ImgKey *key, GBytes *message, const char *signature);
