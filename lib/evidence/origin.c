#include "evidence/origin.h"

#include "evidence/envelope.h"

#define NAME "origin"
#define TYPE_ENVELOPE "application/vnd.dsse.envelope.v1+json"
#define TYPE_ORIGIN "application/vnd.imgctl.origin.v1+json"

static json_t *describe(const ImgSubject *subject, const ImgOrigin *origin)
{
    return json_pack("{ss ss ss}", "name", origin->name, "build", origin->build, "digest",
                     subject->digest);
}

ImgAttachment *img_origin_pack(const ImgSubject *subject, const ImgOrigin *origin,
                               const ImgKey *key, GError **error)
{
    g_autoptr(json_t) document = describe(subject, origin);
    g_autoptr(json_t) envelope = img_envelope_seal(key, TYPE_ORIGIN, document, error);
    if (!envelope)
        return NULL;
    return img_attachment_new(TYPE_ENVELOPE, img_json_bytes(envelope),
                              img_attestations_annotate(NAME, key));
}

gboolean img_origin_is_listed(const GPtrArray *listed, const ImgKey *key)
{
    img_foreach (const ImgDescriptor *, referrer, listed) {
        if (img_attestations_is_signed_one(referrer, NAME, key))
            return TRUE;
    }
    return FALSE;
}

gboolean img_origin_check(const ImgSubject *subject, const GPtrArray *listed,
                          const ImgOrigin *origin, const ImgKey *key, GError **error)
{
    g_autoptr(json_t) expected = describe(subject, origin);
    img_foreach (const ImgDescriptor *, referrer, listed) {
        if (!img_attestations_is_signed_one(referrer, NAME, key))
            continue;
        g_autoptr(GBytes) content = img_attached_read(subject, referrer, TYPE_ENVELOPE, error);
        if (!content)
            return FALSE;
        g_autoptr(json_t) envelope = img_json_parse(content, NAME, IMG_ERROR_FAILED, NULL);
        g_autoptr(json_t) document = img_envelope_open(key, TYPE_ORIGIN, envelope);
        if (json_equal(document, expected))
            return TRUE;
    }
    return img_fail(error, IMG_ERROR_FAILED,
                    "%s@%s is tagged as the build %s, but no holder of the signing key built it as "
                    "that; find out who pushed it, and replace it with --rebuild",
                    subject->repository, subject->digest, origin->build);
}
