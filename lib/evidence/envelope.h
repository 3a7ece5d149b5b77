/* evidence/envelope.h: DSSE envelopes, in which a document is signed together with its type. Pure.
 * The caller owns the results. */
#pragma once

#include "core/json.h"
#include "evidence/key.h"

json_t *img_envelope_seal(const ImgKey *key, const char *type, const json_t *document,
                          GError **error);

/* The document in @envelope, if that is of @type and @key has signed it; else NULL. */
json_t *img_envelope_open(const ImgKey *key, const char *type, const json_t *envelope);
