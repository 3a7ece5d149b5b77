/* core/digest.h: SHA-256. The caller frees every string. */
#pragma once

#include "core/error.h"

#define IMG_DIGEST_PATTERN "sha256:[0-9a-f]{64}"

typedef struct evp_md_ctx_st ImgHasher;

ImgHasher *img_hasher_new(void);
ImgHasher *img_hasher_copy(const ImgHasher *hasher);
void img_hasher_add(ImgHasher *hasher, const void *data, gsize size);
char *img_hasher_finish(ImgHasher *hasher); /* "sha256:<hex>" */
void img_hasher_free(ImgHasher *hasher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgHasher, img_hasher_free)

char *img_digest_of(const void *data, gsize size);
char *img_digest_of_bytes(GBytes *bytes);

/* Only a valid digest may become part of a path or a URL. Accepts NULL. */
gboolean img_digest_is_valid(const char *text);

/* Borrowed: what follows "sha256:". */
const char *img_digest_hex(const char *digest);
