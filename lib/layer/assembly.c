#include "layer/assembly.h"

#include "core/digest.h"
#include "core/text.h"
#include "layer/split.h"
#include "task/parallel.h"

/* An engine takes about 125, and users build on top. */
enum { LAYER_LIMIT = 100 };

ImgAssembly *img_assembly_new_empty(GError **error)
{
    ImgSpool *spool = img_spool_new(error);
    if (!spool)
        return NULL;
    return img_new(ImgAssembly, .diff_ids = img_list_new(),
                   .layers = img_map_new_of(img_layer_free), .spool = spool);
}

void img_assembly_free(ImgAssembly *assembly)
{
    if (!assembly)
        return;
    g_clear_pointer(&assembly->config, g_bytes_unref);
    img_array_free(assembly->diff_ids);
    img_map_free(assembly->layers);
    img_filetree_unref(assembly->tree);
    img_spool_free(assembly->spool);
    g_free(assembly);
}

typedef struct {
    ImgTask *task;
    const GPtrArray *finished; /* Of ImgLayer: those that a slice may be. */
    const GPtrArray *slices;
    GPtrArray *layers; /* Of ImgLayer: one for each slice. */
} Making;

/* A slice shares its files with the tree, and has folders of its own. */
static gboolean are_same(const GPtrArray *nodes, const GPtrArray *others)
{
    if (nodes->len != others->len)
        return FALSE;
    img_foreach (const ImgNode *, node, nodes) {
        const ImgNode *other = others->pdata[node_index];
        if (node == other)
            continue;
        if (!S_ISDIR(node->mode) || !img_node_is_like(node, other) || node->mtime != other->mtime ||
            !img_text_is(node->path, other->path))
            return FALSE;
    }
    return TRUE;
}

static ImgLayer *take_unchanged(const GPtrArray *finished, const ImgSlice *slice)
{
    img_foreach (const ImgLayer *, layer, finished) {
        if (are_same(layer->nodes, slice->nodes))
            return img_layer_copy(layer);
    }
    return NULL;
}

static gboolean make_layer(gsize index, void *data, GError **error)
{
    const Making *making = data;
    const ImgSlice *slice = making->slices->pdata[index];
    ImgLayer *layer = take_unchanged(making->finished, slice);
    if (!layer)
        layer = img_layer_new(making->task, slice->nodes, error);
    making->layers->pdata[index] = layer;
    return layer != NULL;
}

/* An engine refuses a history that has another number of layers than its image. */
static json_t *base_history(const ImgAssemblyRequest *request)
{
    g_autoptr(json_t) config = NULL;
    if (request->base)
        config = img_json_parse(request->base->config, "", IMG_ERROR_FAILED, NULL);
    json_t *history = json_object_get(config, "history");
    gsize layers = 0;
    img_json_each (history, step)
        layers += !img_json_flag(step, "empty_layer");
    if (json_is_array(history) && layers == img_count(request->base_ids))
        return json_incref(history);

    history = json_array();
    while (json_array_size(history) < img_count(request->base_ids))
        json_array_append_new(
            history, json_pack("{ss ss}", "created", request->created, "created_by", "the base"));
    return history;
}

static GBytes *write_config(const ImgAssemblyRequest *request, const ImgList *diff_ids,
                            const ImgList *titles)
{
    g_autoptr(json_t) config = json_loads(request->settings, 0, NULL);
    json_t *settings = img_json_ensure(config, "config", json_object);
    json_object_update_new(img_json_ensure(settings, "Labels", json_object),
                           img_json_from_map(request->labels));
    img_json_set(config, "created", request->created);
    json_object_set_new(
        config, "rootfs",
        json_pack("{ss so}", "type", "layers", "diff_ids", img_json_from_list(diff_ids)));

    json_t *history = base_history(request);
    img_list_each (titles, title)
        json_array_append_new(history,
                              json_pack("{ss so ss}", "created", request->created, "created_by",
                                        img_json_string(title), "comment", "imgctl"));
    json_object_set_new(config, "history", history);
    return img_json_bytes(config);
}

ImgAssembly *img_assembly_new(ImgTask *task, const ImgAssemblyRequest *request, GError **error)
{
    g_autoptr(ImgAssembly) assembly = img_assembly_new_empty(error);
    if (!assembly)
        return NULL;
    assembly->tree = img_filetree_ref(request->tree);
    img_list_extend(assembly->diff_ids, request->base_ids);

    int room = LAYER_LIMIT - (int)img_count(request->base_ids);
    g_autoptr(GPtrArray) slices =
        img_split_tree(request->tree, CLAMP(room, IMG_SPLIT_FEWEST, IMG_SPLIT_MOST));
    while (request->only_large && slices->len > 0 &&
           !((const ImgSlice *)slices->pdata[slices->len - 1])->is_large)
        g_ptr_array_remove_index(slices, slices->len - 1);
    g_autoptr(GPtrArray) layers = img_array_new(img_layer_free);
    g_ptr_array_set_size(layers, (gint)slices->len);
    g_autoptr(GPtrArray) finished = g_ptr_array_new();
    img_filetree_list_layers(request->tree, finished);
    img_map_each (request->used ? request->used->layers : NULL, pair)
        g_ptr_array_add(finished, pair->item);
    if (!img_parallel_try(slices->len, g_get_num_processors(), make_layer,
                          &(Making){task, finished, slices, layers}, error))
        return NULL;
    if (request->used) {
        img_spool_free(assembly->spool);
        assembly->spool = g_steal_pointer(&request->used->spool);
    }
    g_autoptr(ImgList) titles = img_list_new();
    img_foreach (const ImgSlice *, slice, slices)
        img_list_add(titles, slice->title);
    if (request->earlier)
        img_earlier_keep(task, request->earlier, layers, titles);

    img_foreach (const ImgLayer *, layer, layers) {
        img_list_add(assembly->diff_ids, layer->diff_id);
        img_map_put(assembly->layers, layer->diff_id, img_layer_copy(layer));
    }
    assembly->config = write_config(request, assembly->diff_ids, titles);
    return g_steal_pointer(&assembly);
}

ImgAssembly *img_assembly_cut(const ImgAssembly *assembly, guint height, GError **error)
{
    g_autoptr(json_t) config = img_json_parse(assembly->config, "", IMG_ERROR_FAILED, error);
    ImgAssembly *lowest = config ? img_assembly_new_empty(error) : NULL;
    if (!lowest)
        return NULL;
    while (lowest->diff_ids->len < height)
        img_list_add(lowest->diff_ids, assembly->diff_ids->pdata[lowest->diff_ids->len]);
    json_object_del(config, "history");
    json_object_del(config, "config");
    json_object_set_new(json_object_get(config, "rootfs"), "diff_ids",
                        img_json_from_list(lowest->diff_ids));
    lowest->config = img_json_bytes(config);
    return lowest;
}

ImgManifest *img_assembly_manifest(const ImgAssembly *assembly, const GPtrArray *blobs,
                                   GError **error)
{
    gboolean is_dockers = TRUE;
    img_foreach (const ImgDescriptor *, blob, blobs)
        is_dockers &= img_compression_of(blob->media_type) == IMG_GZIP;
    g_autoptr(GPtrArray) layers = img_array_new(img_descriptor_unref);
    img_foreach (const ImgDescriptor *, blob, blobs) {
        const char *type = is_dockers ? IMG_TYPE_DOCKER_LAYER
                                      : img_compression_type(img_compression_of(blob->media_type));
        g_ptr_array_add(layers, img_descriptor_new(type, blob->digest, blob->size, NULL));
    }
    g_autofree char *digest = img_digest_of_bytes(assembly->config);
    g_autoptr(ImgDescriptor) config =
        img_descriptor_new(is_dockers ? IMG_TYPE_DOCKER_CONFIG : IMG_TYPE_OCI_CONFIG, digest,
                           (gint64)g_bytes_get_size(assembly->config), NULL);
    return img_manifest_new_image(config, layers, error);
}
