/* evidence/testimony.h: what one run found of a candidate, for the run that comes to pass it. That
 * is the verdict of the checks that need no GPU, with the inventory; or one machine's. It is signed
 * where there is a key, in a type of its own, so that nothing takes it for the image's signature.
 *
 * The document has the image's `digest`, the `hash` of the checks, a `verdict`, and perhaps an
 * `inventory`. */
#pragma once

#include "evidence/key.h"
#include "sync/attached.h"

/* Takes @verdict, as evidence/verdict.h writes it, and @inventory, which may be NULL. */
json_t *img_testimony_write(const char *digest, const char *hash, json_t *verdict,
                            json_t *inventory);

/* @key may be NULL. */
ImgAttachment *img_testimony_pack(const json_t *testimony, const ImgKey *key, GError **error);

/* Whether @listed, an image's referrers, claims to have one under @hash that @is_signed, or else is
 * not. */
gboolean img_testimony_is_listed(const GPtrArray *listed, const char *hash, gboolean is_signed);

/* Sets *@testimony, which the caller owns, if @listed has one of @subject under @hash. With a @key,
 * only what that has signed counts. */
gboolean img_testimony_read(const ImgSubject *subject, const GPtrArray *listed, const char *hash,
                            const ImgKey *key, json_t **testimony, GError **error);
