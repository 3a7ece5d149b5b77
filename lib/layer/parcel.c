#include "layer/parcel.h"

#include "core/digest.h"
#include "core/text.h"

#define BLOBS "blobs/sha256/"

struct ImgParcel {
    GPtrArray *nodes;
    ImgMap *tars; /* path -> ImgLayer */
    ImgTarball *tarball;
    ImgLayerReader reader;
};

static char *blob_path(const char *digest)
{
    return g_strconcat(BLOBS, img_digest_hex(digest), NULL);
}

static void add_stretch(ImgParcel *parcel, const char *path, ImgStretch stretch)
{
    ImgNode *node = img_node_new(path, S_IFREG | 0644);
    node->spool = stretch.spool;
    node->offset = stretch.offset;
    node->size = stretch.size;
    g_ptr_array_add(parcel->nodes, node);
}

static void add_layer(ImgParcel *parcel, const ImgManifest *manifest, ImgLayer *layer)
{
    gboolean as_tar = img_descriptors_find(manifest->layers, layer->diff_id) != NULL;
    g_autofree char *path = blob_path(as_tar ? layer->diff_id : layer->blob->digest);
    add_stretch(parcel, path, as_tar ? (ImgStretch){.size = layer->size} : layer->packed);
    img_map_put(parcel->tars, path, layer);
}

static ImgStream open_tar(const ImgNode *node, void *data)
{
    ImgParcel *parcel = data;
    return img_layer_open(img_map_find(parcel->tars, node->path), &parcel->reader);
}

/* Takes @value. */
static GBytes *to_bytes(json_t *value)
{
    g_autoptr(json_t) taken = value;
    return img_json_bytes(taken);
}

/* path -> GBytes */
static ImgMap *describe(const ImgAssembly *assembly, const ImgManifest *manifest, const char *name)
{
    g_autofree char *config = blob_path(manifest->config->digest);
    g_autofree char *own = blob_path(manifest->digest);
    json_t *layers = json_array();
    img_foreach (const ImgDescriptor *, layer, manifest->layers)
        json_array_append_new(layers, json_sprintf(BLOBS "%s", img_digest_hex(layer->digest)));

    ImgMap *files = img_map_new_of(g_bytes_unref);
    img_map_put(files, config, g_bytes_ref(assembly->config));
    img_map_put(files, own, g_bytes_ref(manifest->bytes));
    img_map_put(files, "manifest.json",
                to_bytes(json_pack("[{ss s[s] so}]", "Config", config, "RepoTags", name, "Layers",
                                   layers)));
    img_map_put(files, "oci-layout", to_bytes(json_pack("{ss}", "imageLayoutVersion", "1.0.0")));
    img_map_put(
        files, "index.json",
        to_bytes(json_pack("{si s[{ss ss sI s{ss ss}}]}", "schemaVersion", 2, "manifests",
                           "mediaType", manifest->media_type, "digest", manifest->digest, "size",
                           (json_int_t)g_bytes_get_size(manifest->bytes), "annotations",
                           "io.containerd.image.name", name, IMG_ANNOTATION_REF_NAME, name)));
    return files;
}

ImgParcel *img_parcel_new(const ImgAssembly *assembly, const ImgManifest *manifest,
                          const GPtrArray *included, const char *name, GError **error)
{
    g_autoptr(ImgParcel) parcel = g_new0(ImgParcel, 1);
    parcel->nodes = img_array_new(img_node_unref);
    parcel->tars = img_map_new_of(NULL);
    g_ptr_array_add(parcel->nodes, img_node_new("blobs", S_IFDIR | 0755));
    g_ptr_array_add(parcel->nodes, img_node_new("blobs/sha256", S_IFDIR | 0755));
    img_foreach (ImgLayer *, layer, included)
        add_layer(parcel, manifest, layer);

    g_autoptr(ImgMap) files = describe(assembly, manifest, name);
    img_map_each (files, file) {
        ImgStretch stretch;
        if (!img_spool_add(assembly->spool, file->item, &stretch, error))
            return NULL;
        add_stretch(parcel, file->key, stretch);
    }
    parcel->tarball = img_tarball_new(parcel->nodes, open_tar, parcel);
    return g_steal_pointer(&parcel);
}

ImgStream img_parcel_stream(ImgParcel *parcel)
{
    return img_tarball_stream(parcel->tarball);
}

void img_parcel_free(ImgParcel *parcel)
{
    if (!parcel)
        return;
    img_layer_reader_clear(&parcel->reader);
    img_tarball_free(parcel->tarball);
    img_map_free(parcel->tars);
    img_array_free(parcel->nodes);
    g_free(parcel);
}
