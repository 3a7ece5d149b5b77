#include "oci/manifest.h"

#include "core/digest.h"
#include "core/text.h"

static gboolean all_valid(const json_t *descriptors)
{
    img_json_each (descriptors, descriptor) {
        const json_t *size = json_object_get(descriptor, "size");
        if (!img_digest_is_valid(img_json_text(descriptor, "digest")) || !json_is_integer(size) ||
            json_integer_value(size) < 0)
            return FALSE;
    }
    return TRUE;
}

ImgManifest *img_manifest_new(GBytes *bytes, GError **error)
{
    g_autoptr(ImgManifest) manifest = g_new0(ImgManifest, 1);
    manifest->bytes = g_bytes_ref(bytes);
    manifest->digest = img_digest_of_bytes(bytes);
    manifest->json = img_json_parse(bytes, "the manifest", IMG_ERROR_FAILED, error);
    if (!manifest->json)
        return NULL;
    const json_t *children = img_manifest_children(manifest);
    if (img_json_int(manifest->json, "schemaVersion") != 2 ||
        (!children && !img_json_get(manifest->json, "config")))
        return img_fail_null(error, IMG_ERROR_FAILED,
                             "the manifest is not of Docker's schema 2 or OCI's");
    g_autoptr(json_t) blobs = img_manifest_blobs(manifest);
    if (!all_valid(children) || !all_valid(blobs))
        return img_fail_null(error, IMG_ERROR_FAILED,
                             "the manifest names content without a SHA-256 digest and a size");
    /* Only OCI's types may leave this field out. */
    manifest->media_type =
        g_strdup(img_text_or(img_json_text(manifest->json, "mediaType"),
                             children ? IMG_TYPE_OCI_INDEX : IMG_TYPE_OCI_MANIFEST));
    return g_steal_pointer(&manifest);
}

void img_manifest_free(ImgManifest *manifest)
{
    if (!manifest)
        return;
    g_bytes_unref(manifest->bytes);
    json_decref(manifest->json);
    g_free(manifest->digest);
    g_free(manifest->media_type);
    g_free(manifest);
}

json_t *img_manifest_children(const ImgManifest *manifest)
{
    json_t *children = json_object_get(manifest->json, "manifests");
    return json_is_array(children) ? children : NULL;
}

gboolean img_descriptor_is_blob(const json_t *descriptor)
{
    const char *type = img_text_or(img_json_text(descriptor, "mediaType"), NULL);
    return type && !img_text_matches(".*\\.(manifest|index)\\..*", type);
}

json_t *img_manifest_blobs(const ImgManifest *manifest)
{
    json_t *blobs = json_array();
    json_array_append(blobs, json_object_get(manifest->json, "config"));
    json_array_extend(blobs, json_object_get(manifest->json, "layers"));
    img_json_each (img_manifest_children(manifest), child) {
        if (img_descriptor_is_blob(child))
            json_array_append(blobs, child);
    }
    return blobs;
}

json_t *img_manifest_descriptor(const ImgManifest *manifest)
{
    return json_pack("{ss ss sI}", "mediaType", manifest->media_type, "digest", manifest->digest,
                     "size", (json_int_t)g_bytes_get_size(manifest->bytes));
}

gboolean img_platform_matches(const json_t *described, const char *platform)
{
    g_auto(GStrv) parts = g_strsplit(platform, "/", 3);
    return g_strv_length(parts) >= 2 && img_json_is(described, "os", parts[0]) &&
           img_json_is(described, "architecture", parts[1]) &&
           (!parts[2] || img_json_is(described, "variant", parts[2]));
}
