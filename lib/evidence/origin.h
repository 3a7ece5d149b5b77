/* evidence/origin.h: a builder's signed word that it made an image.
 *
 * The machine that tests and signs an image may not be the one that built it, and has only the
 * registry between them. Without this it would sign whatever anyone had pushed under a build's tag.
 * Its type is not a statement's, so it cannot be passed off as the image's signature. */
#pragma once

#include "evidence/attestations.h"

typedef struct {
    const char *name, *build;
} ImgOrigin;

ImgAttachment *img_origin_pack(const ImgSubject *subject, const ImgOrigin *origin,
                               const ImgKey *key, GError **error);

/* Whether @listed, the subject's referrers, claims to have one of @key; with NULL, of any. */
gboolean img_origin_is_listed(const GPtrArray *listed, const ImgKey *key);

/* Fails unless one of @listed, the subject's referrers, proves @origin under @key. */
gboolean img_origin_check(const ImgSubject *subject, const GPtrArray *listed,
                          const ImgOrigin *origin, const ImgKey *key, GError **error);
