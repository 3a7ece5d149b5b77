#include "oci/referrer.h"

#include "core/digest.h"
#include "core/text.h"

enum { SHORT_HEX = 12 };

static json_t *describe(const ImgManifest *manifest)
{
    return json_pack("{ss ss sI}", "mediaType", manifest->media_type, "digest", manifest->digest,
                     "size", (json_int_t)g_bytes_get_size(manifest->bytes));
}

ImgManifest *img_referrer_new(const ImgManifest *subject, const ImgDescriptor *file,
                              const ImgMap *annotations, GError **error)
{
    g_autofree char *empty = img_digest_of(IMG_EMPTY_CONFIG, strlen(IMG_EMPTY_CONFIG));
    json_t *config = json_pack("{ss ss si}", "mediaType", IMG_TYPE_OCI_EMPTY, "digest", empty,
                               "size", (int)strlen(IMG_EMPTY_CONFIG));
    g_autoptr(json_t) written =
        json_pack("{si ss ss so s[o] so so}", "schemaVersion", 2, "mediaType",
                  IMG_TYPE_OCI_MANIFEST, "artifactType", file->media_type, "config", config,
                  "layers", json_loads(file->as_written, 0, NULL), "subject", describe(subject),
                  "annotations", img_json_from_map(annotations));
    g_autoptr(GBytes) bytes = img_json_bytes(written);
    return img_manifest_new(bytes, error);
}

ImgDescriptor *img_referrer_describe(const ImgManifest *referrer)
{
    const ImgDescriptor *file = img_at(referrer->layers, 0);
    g_autoptr(json_t) written = describe(referrer);
    img_json_set(written, "artifactType", file->media_type);
    json_object_set_new(written, "annotations", img_json_from_map(referrer->annotations));
    return img_descriptor_read(written);
}

char *img_referrers_tag(const char *digest)
{
    return g_strconcat("sha256-", img_digest_hex(digest), NULL);
}

char *img_referrers_signature_tag(const char *digest)
{
    return g_strconcat("sha256-", img_digest_hex(digest), ".sig", NULL);
}

char *img_referrer_tag(const char *subject, const char *label, const char *digest)
{
    return g_strdup_printf("sha256-%s.%s_%.*s", img_digest_hex(subject), label, SHORT_HEX,
                           img_digest_hex(digest));
}

char *img_referrer_label(const char *tag)
{
    g_auto(GStrv) label = img_text_capture("sha256-[0-9a-f]{64}\\.(\\w+)_[0-9a-f]{12}", tag);
    return label ? g_strdup(label[0]) : NULL;
}

gboolean img_referrer_is_tagged(const char *tag, const char *digest)
{
    const char *end = strrchr(tag, '_');
    return end && img_digest_is_valid(digest) && strlen(end + 1) == SHORT_HEX &&
           g_str_has_prefix(img_digest_hex(digest), end + 1);
}

char *img_referrers_subject(const char *tag)
{
    if (!g_str_has_prefix(tag, "sha256-"))
        return NULL;
    g_auto(GStrv) hex = img_text_capture("sha256-([0-9a-f]{64})(?:\\.\\w+)?", tag);
    return hex ? g_strconcat("sha256:", hex[0], NULL) : NULL;
}

GPtrArray *img_referrers_merge(const GPtrArray *listed, const GPtrArray *more)
{
    GPtrArray *all = g_ptr_array_new();
    img_foreach (ImgDescriptor *, referrer, listed)
        g_ptr_array_add(all, referrer);
    img_foreach (ImgDescriptor *, referrer, more) {
        if (!img_descriptors_find(all, referrer->digest))
            g_ptr_array_add(all, referrer);
    }
    return all;
}

gboolean img_referrers_are_unsupported(const GError *error)
{
    return img_error_may_be_absence(error) || img_error_is(error, IMG_ERROR_FAILED);
}
