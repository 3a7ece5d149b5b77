#include "layer/imagearchive.h"

#include "core/digest.h"

#define BLOBS "blobs/sha256/"

struct ImgImageArchive {
    GPtrArray *nodes;
    ImgMap *tars; /* path -> ImgLayer */
    ImgTar *tarball;
    ImgLayerReader reader;
};

static char *blob_path(const char *digest)
{
    return g_strconcat(BLOBS, img_digest_hex(digest), NULL);
}

static void add_stretch(ImgImageArchive *archive, const char *path, ImgStretch stretch)
{
    ImgNode *node = img_node_new(path, S_IFREG | 0644);
    node->spool = stretch.spool;
    node->offset = stretch.offset;
    node->size = stretch.size;
    g_ptr_array_add(archive->nodes, node);
}

static void add_layer(ImgImageArchive *archive, const ImgManifest *manifest, ImgLayer *layer)
{
    gboolean as_tar = img_descriptors_find(manifest->layers, layer->diff_id) != NULL;
    g_autofree char *path = blob_path(as_tar ? layer->diff_id : layer->blob->digest);
    add_stretch(archive, path, as_tar ? (ImgStretch){.size = layer->size} : layer->packed);
    img_map_put(archive->tars, path, layer);
}

static ImgStream open_tar(const ImgNode *node, void *data)
{
    ImgImageArchive *archive = data;
    return img_layer_open(img_map_find(archive->tars, node->path), &archive->reader);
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

ImgImageArchive *img_image_archive_new(const ImgAssembly *assembly, const ImgManifest *manifest,
                                       const GPtrArray *included, const char *name, GError **error)
{
    g_autoptr(ImgImageArchive) archive = img_new(
        ImgImageArchive, .nodes = img_array_new(img_node_unref), .tars = img_map_new_of(NULL));
    g_ptr_array_add(archive->nodes, img_node_new("blobs", S_IFDIR | 0755));
    g_ptr_array_add(archive->nodes, img_node_new("blobs/sha256", S_IFDIR | 0755));
    img_foreach (ImgLayer *, layer, included)
        add_layer(archive, manifest, layer);

    g_autoptr(ImgMap) files = describe(assembly, manifest, name);
    img_map_each (files, file) {
        ImgStretch stretch;
        if (!img_spool_add(assembly->spool, file->item, &stretch, error))
            return NULL;
        add_stretch(archive, file->key, stretch);
    }
    archive->tarball = img_tar_new_of_nodes(archive->nodes, open_tar, archive);
    return g_steal_pointer(&archive);
}

ImgStream img_image_archive_stream(ImgImageArchive *archive)
{
    return img_tar_stream(archive->tarball);
}

void img_image_archive_free(ImgImageArchive *archive)
{
    if (!archive)
        return;
    img_layer_reader_clear(&archive->reader);
    img_tar_free(archive->tarball);
    img_map_free(archive->tars);
    img_array_free(archive->nodes);
    g_free(archive);
}
