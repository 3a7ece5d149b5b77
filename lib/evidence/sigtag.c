#include "evidence/sigtag.h"

#include "core/digest.h"
#include "core/text.h"
#include "oci/referrer.h"
#include "registry/registry.h"

#define TYPE_PAYLOAD "application/vnd.dev.cosign.simplesigning.v1+json"
#define NOTE_SIGNATURE "dev.cosignproject.cosign/signature"

static GBytes *write_payload(const char *repository, const char *digest)
{
    g_autoptr(json_t) payload =
        json_pack("{s{s{ss} s{ss} ss} s{ss}}", "critical", "identity", "docker-reference",
                  repository, "image", "docker-manifest-digest", digest, "type",
                  "cosign container image signature", "optional", "creator", "imgctl");
    return img_json_bytes(payload);
}

static gboolean has_signature(const GPtrArray *layers, GBytes *payload, const ImgKey *key)
{
    g_autofree char *digest = img_digest_of_bytes(payload);
    img_foreach (const ImgDescriptor *, layer, layers) {
        const char *signature = img_map_get(layer->annotations, NOTE_SIGNATURE);
        if (img_text_is(layer->digest, digest) && signature &&
            img_key_verify(key, payload, signature))
            return TRUE;
    }
    return FALSE;
}

static ImgDescriptor *store_signed(const ImgSubject *subject, GBytes *payload, const ImgKey *key,
                                   GError **error)
{
    g_autofree char *signature = img_key_sign(key, payload, error);
    if (!signature)
        return NULL;
    g_autoptr(ImgDescriptor) stored = img_attached_put_blob(subject, TYPE_PAYLOAD, payload, error);
    if (!stored)
        return NULL;
    g_autoptr(json_t) written = json_loads(stored->as_written, 0, NULL);
    json_object_set_new(written, "annotations", json_pack("{ss}", NOTE_SIGNATURE, signature));
    return img_descriptor_read(written);
}

/* Its readers take it for an image, whose config lists its layers. */
static ImgManifest *store_config(const ImgSubject *subject, const GPtrArray *layers, GError **error)
{
    json_t *digests = json_array();
    img_foreach (const ImgDescriptor *, layer, layers)
        img_json_add(digests, layer->digest);
    g_autoptr(json_t) written =
        json_pack("{ss ss s{} s{ss so}}", "architecture", "", "os", "", "config", "rootfs", "type",
                  "layers", "diff_ids", digests);
    g_autoptr(GBytes) bytes = img_json_bytes(written);
    g_autoptr(ImgDescriptor) config =
        img_attached_put_blob(subject, IMG_TYPE_OCI_CONFIG, bytes, error);
    return config ? img_manifest_new_image(config, layers, error) : NULL;
}

gboolean img_sigtag_add(const ImgSubject *subject, const ImgList *repositories, const ImgKey *key,
                        GError **error)
{
    g_autofree char *tag = img_referrers_signature_tag(subject->digest);
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgManifest) before =
        img_registry_manifest(subject->registry, subject->task, subject->repository, tag, &cause);
    if (cause && !img_error_may_be_absence(cause))
        return img_pass_on(error, cause);
    g_autoptr(GPtrArray) layers = img_array_new(img_descriptor_unref);
    img_foreach (const ImgDescriptor *, layer, before ? before->layers : NULL)
        g_ptr_array_add(layers, img_descriptor_ref(layer));
    guint had = layers->len;

    img_list_each (repositories, repository) {
        g_autoptr(GBytes) payload = write_payload(repository, subject->digest);
        if (has_signature(layers, payload, key))
            continue;
        ImgDescriptor *layer = store_signed(subject, payload, key, error);
        if (!layer)
            return FALSE;
        g_ptr_array_add(layers, layer);
    }
    if (layers->len == had)
        return TRUE;
    g_autoptr(ImgManifest) manifest = store_config(subject, layers, error);
    return manifest && img_registry_put_manifest(subject->registry, subject->task,
                                                 subject->repository, tag, manifest, NULL, error);
}
