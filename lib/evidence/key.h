/* evidence/key.h: an ECDSA P-256 key, and the DSSE envelopes in which it signs a document together
 * with its type. Immutable; threads may share it. */
#pragma once

#include "core/error.h"
#include "core/json.h"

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

json_t *img_envelope_seal(const ImgKey *key, const char *type, const json_t *document,
                          GError **error);

/* The document in @envelope, if that is of @type and @key has signed it; else NULL. */
json_t *img_envelope_open(const ImgKey *key, const char *type, const json_t *envelope);
