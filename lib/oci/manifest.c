#include "oci/manifest.h"

#include "core/counted.h"
#include "core/digest.h"
#include "core/text.h"

static gboolean all_valid(const GPtrArray *descriptors)
{
    img_foreach (const ImgDescriptor *, descriptor, descriptors) {
        if (!img_digest_is_valid(descriptor->digest) || descriptor->size < 0)
            return FALSE;
    }
    return TRUE;
}

ImgManifest *img_manifest_new(GBytes *bytes, GError **error)
{
    g_autoptr(json_t) written = img_json_parse(bytes, "the manifest", IMG_ERROR_FAILED, error);
    if (!written)
        return NULL;
    const json_t *config = json_object_get(written, "config");
    const json_t *children = json_object_get(written, "manifests");
    gboolean is_index = json_is_array(children);
    if (img_json_int(written, "schemaVersion") != 2 || (!is_index && !config))
        return img_fail_null(error, IMG_ERROR_FAILED,
                             "the manifest is not of Docker's schema 2 or OCI's");
    g_autoptr(ImgManifest) manifest = img_counted_new(ImgManifest, .bytes = g_bytes_ref(bytes),
                                                      .digest = img_digest_of_bytes(bytes));
    /* Only OCI's types may leave this field out. */
    manifest->media_type =
        g_strdup(img_text_or(img_json_text(written, "mediaType"),
                             is_index ? IMG_TYPE_OCI_INDEX : IMG_TYPE_OCI_MANIFEST));
    manifest->config = config ? img_descriptor_read(config) : NULL;
    manifest->layers = img_descriptors_read(json_object_get(written, "layers"));
    manifest->annotations = img_json_to_map(json_object_get(written, "annotations"));
    manifest->children = is_index ? img_descriptors_read(children) : NULL;
    g_autoptr(GPtrArray) blobs = img_manifest_blobs(manifest);
    if (!all_valid(manifest->children) || !all_valid(blobs))
        return img_fail_null(error, IMG_ERROR_FAILED,
                             "the manifest names content without a SHA-256 digest and a size");
    return g_steal_pointer(&manifest);
}

static ImgManifest *new_from_json(const json_t *written, GError **error)
{
    g_autoptr(GBytes) bytes = img_json_bytes(written);
    return img_manifest_new(bytes, error);
}

ImgManifest *img_manifest_new_index(const GPtrArray *children, const ImgManifest *like,
                                    GError **error)
{
    g_autoptr(json_t) written = NULL;
    if (like)
        written = img_json_parse(like->bytes, "the index", IMG_ERROR_FAILED, NULL);
    else
        written = json_pack("{si ss}", "schemaVersion", 2, "mediaType", IMG_TYPE_OCI_INDEX);
    json_object_set_new(written, "manifests", img_descriptors_write(children));
    return new_from_json(written, error);
}

ImgManifest *img_manifest_join(const GPtrArray *images, const GPtrArray *platforms,
                               const ImgMap *annotations, GError **error)
{
    json_t *children = json_array();
    img_foreach (const ImgManifest *, image, images) {
        const ImgPlatform *platform = platforms->pdata[image_index];
        json_array_append_new(
            children,
            json_pack("{ss ss sI s{ss ss}}", "mediaType", image->media_type, "digest",
                      image->digest, "size", (json_int_t)g_bytes_get_size(image->bytes), "platform",
                      "os", platform->os, "architecture", platform->architecture));
    }
    g_autoptr(json_t) written =
        json_pack("{si ss so so}", "schemaVersion", 2, "mediaType", IMG_TYPE_OCI_INDEX, "manifests",
                  children, "annotations", img_json_from_map(annotations));
    return new_from_json(written, error);
}

ImgManifest *img_manifest_new_image(const ImgDescriptor *config, const GPtrArray *layers,
                                    GError **error)
{
    const char *type = img_text_is(config->media_type, IMG_TYPE_OCI_CONFIG)
                           ? IMG_TYPE_OCI_MANIFEST
                           : IMG_TYPE_DOCKER_MANIFEST;
    g_autoptr(json_t) written =
        json_pack("{si ss so so}", "schemaVersion", 2, "mediaType", type, "config",
                  json_loads(config->as_written, 0, NULL), "layers", img_descriptors_write(layers));
    return new_from_json(written, error);
}

ImgManifest *img_manifest_new_artifact(const char *artifact_type, const GPtrArray *files,
                                       GError **error)
{
    g_autofree char *digest = img_digest_of(IMG_EMPTY_CONFIG, strlen(IMG_EMPTY_CONFIG));
    /* Registries from before OCI 1.1 take the type of the config for that of the artifact. */
    g_autoptr(ImgDescriptor) config =
        img_descriptor_new(artifact_type, digest, strlen(IMG_EMPTY_CONFIG), NULL);
    g_autoptr(json_t) written =
        json_pack("{si ss so so}", "schemaVersion", 2, "mediaType", IMG_TYPE_OCI_MANIFEST, "config",
                  json_loads(config->as_written, 0, NULL), "layers", img_descriptors_write(files));
    return new_from_json(written, error);
}

static void clear_manifest(ImgManifest *manifest)
{
    g_bytes_unref(manifest->bytes);
    g_free(manifest->digest);
    g_free(manifest->media_type);
    img_descriptor_unref(manifest->config);
    img_array_free(manifest->layers);
    img_array_free(manifest->children);
    img_map_free(manifest->annotations);
}
IMG_DEFINE_COUNTED(ImgManifest, img_manifest, manifest, clear_manifest)

GPtrArray *img_manifest_blobs(const ImgManifest *manifest)
{
    GPtrArray *blobs = g_ptr_array_new();
    if (manifest->config)
        g_ptr_array_add(blobs, manifest->config);
    g_ptr_array_extend(blobs, manifest->layers, NULL, NULL);
    img_foreach (ImgDescriptor *, child, manifest->children) {
        if (img_descriptor_is_blob(child))
            g_ptr_array_add(blobs, child);
    }
    return blobs;
}
