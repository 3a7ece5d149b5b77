#include "oci/descriptor.h"

#include "core/counted.h"
#include "core/text.h"

ImgDescriptor *img_descriptor_read(const json_t *written)
{
    ImgDescriptor *descriptor = img_counted_new(ImgDescriptor, 0);
    const json_t *size = json_object_get(written, "size");
    const json_t *platform = json_object_get(written, "platform");
    descriptor->media_type = img_json_dup(written, "mediaType");
    descriptor->digest = img_json_dup(written, "digest");
    descriptor->size = json_is_integer(size) ? json_integer_value(size) : -1;
    descriptor->has_platform = platform != NULL;
    descriptor->platform =
        img_platform_make(img_json_text(platform, "os"), img_json_text(platform, "architecture"),
                          img_json_text(platform, "variant"));
    descriptor->is_foreign = json_object_get(written, "urls") &&
                             img_text_has("(foreign|nondistributable)", descriptor->media_type);
    descriptor->attests = img_json_dup(written, "annotations", "vnd.docker.reference.digest");
    descriptor->ref_name = img_json_dup(written, "annotations", IMG_ANNOTATION_REF_NAME);
    if (json_object_get(written, "annotations"))
        descriptor->annotations = img_json_to_map(json_object_get(written, "annotations"));
    descriptor->as_written = img_json_dump(written);
    return descriptor;
}

ImgDescriptor *img_descriptor_new(const char *media_type, const char *digest, gint64 size,
                                  const char *ref_name)
{
    g_autoptr(json_t) written = json_pack("{ss ss sI}", "mediaType", media_type, "digest", digest,
                                          "size", (json_int_t)size);
    if (ref_name)
        json_object_set_new(written, "annotations",
                            json_pack("{ss}", IMG_ANNOTATION_REF_NAME, ref_name));
    return img_descriptor_read(written);
}

static void clear_descriptor(ImgDescriptor *descriptor)
{
    g_free(descriptor->media_type);
    g_free(descriptor->digest);
    g_free(descriptor->attests);
    g_free(descriptor->ref_name);
    img_map_free(descriptor->annotations);
    g_free(descriptor->as_written);
}
IMG_DEFINE_COUNTED(ImgDescriptor, img_descriptor, descriptor, clear_descriptor)

gboolean img_descriptor_is_blob(const ImgDescriptor *descriptor)
{
    const char *type = img_text_or(descriptor->media_type, NULL);
    return type && !img_text_has("\\.(manifest|index)\\.", type);
}

const ImgDescriptor *img_descriptors_find(const GPtrArray *descriptors, const char *digest)
{
    img_foreach (const ImgDescriptor *, descriptor, descriptors) {
        if (img_text_is(descriptor->digest, digest))
            return descriptor;
    }
    return NULL;
}

GPtrArray *img_descriptors_read(const json_t *array)
{
    GPtrArray *descriptors = img_array_new(img_descriptor_unref);
    img_json_each (array, written)
        g_ptr_array_add(descriptors, img_descriptor_read(written));
    return descriptors;
}

json_t *img_descriptors_write(const GPtrArray *descriptors)
{
    json_t *array = json_array();
    img_foreach (const ImgDescriptor *, descriptor, descriptors)
        json_array_append_new(array, json_loads(descriptor->as_written, JSON_ALLOW_NUL, NULL));
    return array;
}

const char *const IMG_COMPRESSIONS[] = {"gzip", "zstd", NULL};

ImgCompression img_compression_of(const char *media_type)
{
    if (g_str_has_suffix(img_text_or(media_type, ""), "gzip"))
        return IMG_GZIP;
    return g_str_has_suffix(img_text_or(media_type, ""), "zstd") ? IMG_ZSTD : IMG_UNCOMPRESSED;
}

const char *img_compression_type(ImgCompression compression)
{
    static const char *const types[] = {
        [IMG_GZIP] = "application/vnd.oci.image.layer.v1.tar+gzip",
        [IMG_ZSTD] = "application/vnd.oci.image.layer.v1.tar+zstd",
        [IMG_UNCOMPRESSED] = "application/vnd.oci.image.layer.v1.tar",
    };
    return types[compression];
}
