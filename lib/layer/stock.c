#include "layer/stock.h"

#include "core/digest.h"
#include "core/text.h"
#include "files/untar.h"

#include <stdio.h>

/* The list has a line of JSON with the settings and the owners. Then each layer has a line LAYER,
 * and for each node: its offset in the tar, its owner's number, whether it is recent, and the line
 * of core/node.h. */
#define LAYER "layer"

enum { FORMAT = 1, LIST_LIMIT = 512 << 20, FINGERPRINT_LIMIT = 4096, FINGERPRINT_DIGITS = 16 };

void img_stock_free(ImgStock *stock)
{
    if (!stock)
        return;
    g_free(stock->record);
    g_free(stock->key);
    g_free(stock->stamp);
    img_array_free(stock->layers);
    img_filetree_unref(stock->tree);
    g_free(stock->settings);
    g_free(stock);
}

typedef struct {
    const ImgFileTree *tree;
    GHashTable *numbers; /* ImgOwner -> its number, from 1. */
    json_t *owners;
    GString *lines;
} Lister;

static guint number_owner(const Lister *lister, const ImgOwner *owner)
{
    if (owner && !g_hash_table_contains(lister->numbers, owner)) {
        json_array_append_new(
            lister->owners, json_pack("[oooooII]", img_json_string(owner->kind),
                                      img_json_string(owner->name), img_json_string(owner->version),
                                      img_json_string(owner->place), img_json_string(owner->build),
                                      (json_int_t)owner->batch, (json_int_t)owner->installed_at));
        g_hash_table_insert(lister->numbers, (gpointer)owner,
                            GSIZE_TO_POINTER(json_array_size(lister->owners)));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(lister->numbers, owner));
}

/* Wheels of one namespace each bring its small files, which can then be compared unread. */
static gboolean add_fingerprint(ImgNode *node, const ImgOwner *owner, GError **error)
{
    if (!owner || !img_text_is(owner->kind, "pip") || node->size == 0 ||
        node->size > FINGERPRINT_LIMIT || node->fingerprint)
        return TRUE;
    g_autoptr(GBytes) content = img_filetree_load(node, error);
    if (!content)
        return FALSE;
    g_autofree char *digest = img_digest_of_bytes(content);
    g_autofree char *digits = g_strndup(img_digest_hex(digest), FINGERPRINT_DIGITS);
    node->fingerprint = g_ascii_strtoull(digits, NULL, 16) | 1;
    return TRUE;
}

static gboolean list_layer(const Lister *lister, const ImgLayer *layer, GError **error)
{
    g_autoptr(GArray) offsets = img_tar_locate(layer->nodes);
    g_string_append(lister->lines, LAYER "\n");
    img_foreach (const ImgNode *, node, layer->nodes) {
        const ImgOwner *owner = img_filetree_owner(lister->tree, node->path);
        ImgNode listed = *node;
        if (!add_fingerprint(&listed, owner, error))
            return FALSE;
        g_autofree char *line = img_node_format(&listed);
        g_string_append_printf(lister->lines, "%" G_GINT64_FORMAT " %u %d %s",
                               g_array_index(offsets, gint64, node_index),
                               number_owner(lister, owner), node->is_recent, line);
    }
    return TRUE;
}

static GBytes *write_list(const ImgAssembly *assembly, const char *settings, GError **error)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(json_t) head = json_pack("{s[] ss*}", "owners", "settings", settings);
    g_autoptr(GString) lines = g_string_new("\n");
    Lister lister = {assembly->tree, numbers, json_object_get(head, "owners"), lines};
    img_list_each (assembly->diff_ids, diff_id) {
        if (!list_layer(&lister, img_map_find(assembly->layers, diff_id), error))
            return NULL;
    }
    g_autofree char *first = img_json_dump(head);
    return g_string_free_to_bytes(g_string_prepend(g_steal_pointer(&lines), first));
}

gboolean img_stock_add_list(ImgTask *task, ImgAssembly *assembly, const char *settings,
                            GError **error)
{
    g_autoptr(GBytes) list = write_list(assembly, settings, error);
    ImgStretch stretch;
    if (!list || !img_spool_add(assembly->spool, list, &stretch, error))
        return FALSE;
    ImgNode *node = img_node_new(".imgctl-list", S_IFREG | 0644);
    node->spool = stretch.spool;
    node->offset = stretch.offset;
    node->size = stretch.size;
    g_autoptr(GPtrArray) nodes = img_array_new(img_node_unref);
    g_ptr_array_add(nodes, node);
    ImgLayer *layer = img_layer_new(task, nodes, error);
    if (!layer)
        return FALSE;
    img_list_add(assembly->diff_ids, layer->diff_id);
    img_map_put(assembly->layers, layer->diff_id, layer);
    return TRUE;
}

char *img_stock_write(const ImgAssembly *assembly, const char *key, const char *stamp)
{
    g_autoptr(json_t) record =
        json_pack("{si ss ss s[]}", "version", FORMAT, "key", key, "stamp", stamp, "layers");
    img_list_each (assembly->diff_ids, diff_id) {
        const ImgLayer *layer = img_map_find(assembly->layers, diff_id);
        json_array_append_new(json_object_get(record, "layers"),
                              json_pack("[sI ssI]", diff_id, (json_int_t)layer->size,
                                        layer->blob->media_type, layer->blob->digest,
                                        (json_int_t)layer->blob->size));
    }
    return img_json_dump(record);
}

static ImgLayer *read_layer(json_t *written, ImgCompression compression)
{
    const char *diff_id = NULL, *type = NULL, *digest = NULL;
    json_int_t size = 0, packed = 0;
    if (json_unpack(written, "[sI ssI]", &diff_id, &size, &type, &digest, &packed) != 0 ||
        !img_digest_is_valid(diff_id) || !img_digest_is_valid(digest) || size < 0 || packed < 0 ||
        !img_text_is(type, img_compression_type(compression)))
        return NULL;
    return img_new(ImgLayer, g_strdup(diff_id), size,
                   .blob = img_descriptor_new(type, digest, packed, NULL), .is_known = TRUE);
}

ImgStock *img_stock_read(const char *record, const char *key, ImgCompression compression)
{
    g_autoptr(json_t) read = record ? json_loads(record, 0, NULL) : NULL;
    if (img_json_int(read, "version") != FORMAT || !img_json_is(read, "key", key) ||
        !img_text_matches("[\\w-]+", img_json_text(read, "stamp")))
        return NULL;
    g_autoptr(ImgStock) stock =
        img_new(ImgStock, g_strdup(record), g_strdup(key), img_json_dup(read, "stamp"),
                .layers = img_array_new(img_layer_free));
    img_json_each (json_object_get(read, "layers"), written) {
        ImgLayer *layer = read_layer(written, compression);
        if (!layer)
            return NULL;
        g_ptr_array_add(stock->layers, layer);
    }
    return stock->layers->len > 0 ? g_steal_pointer(&stock) : NULL;
}

typedef struct {
    const ImgStock *stock;
    const ImgLayer *layer;
    const ImgStockSource *source;
} Need;

static ImgSpool *fetch_blob(void *data, GError **error)
{
    const Need *need = data;
    return need->source->fetch(need->stock->key, need->layer->blob, need->source->data, error);
}

static gboolean fail_damaged(const Need *need, GError **error)
{
    need->source->disown(need->stock->key, need->layer->blob, need->source->data);
    g_clear_error(error);
    return img_fail(error, IMG_ERROR_UNAVAILABLE, "the known layer %s is damaged",
                    need->layer->diff_id);
}

static ImgSpool *unpack_blob(void *data, GError **error)
{
    const Need *need = data;
    if (!img_spool_fill(need->layer->packed.spool, error))
        return NULL;
    g_auto(ImgLayerReader) reader = {0};
    g_autoptr(ImgSpool) spool = img_spool_new(error);
    ImgStretch tar;
    if (!spool || !img_spool_append(spool, img_layer_open(need->layer, &reader), &tar, error))
        return NULL;
    if (tar.size != need->layer->size && !fail_damaged(need, error))
        return NULL;
    return g_steal_pointer(&spool);
}

static ImgSpool *add_lazy(Need need, ImgSpoolFunc make)
{
    ImgSpool *spool = img_spool_new_lazy(make, g_memdup2(&need, sizeof need));
    img_filetree_add_spool(need.stock->tree, spool);
    return spool;
}

static gboolean take_list(G_GNUC_UNUSED const char *path, ImgStream content, void *text,
                          GError **error)
{
    g_free(*(char **)text);
    *(char **)text = img_stream_read_text(content, LIST_LIMIT, error);
    return *(char **)text != NULL;
}

/* Of ImgOwner, borrowed, by their numbers. */
static GPtrArray *read_head(ImgStock *stock, const char *line)
{
    g_autoptr(json_t) head = json_loads(line, 0, NULL);
    stock->settings = img_json_dup(head, "settings");
    GPtrArray *owners = g_ptr_array_new();
    g_ptr_array_add(owners, NULL);
    img_json_each (json_object_get(head, "owners"), written) {
        const char *kind = "", *name = "", *version = "", *place = "", *build = "";
        json_int_t batch = 0, time = 0;
        json_unpack(written, "[sssssII]", &kind, &name, &version, &place, &build, &batch, &time);
        ImgOwner *owner = img_filetree_add_owner(stock->tree, kind, name, version, place);
        img_text_assign(&owner->build, build);
        owner->batch = batch;
        owner->installed_at = time;
        g_ptr_array_add(owners, owner);
    }
    return owners;
}

static gboolean read_node(const ImgStock *stock, const GPtrArray *owners, const ImgLayer *layer,
                          char *line)
{
    gint64 offset = g_ascii_strtoll(line, &line, 10);
    const ImgOwner *owner = img_at(owners, g_ascii_strtoull(line, &line, 10));
    gboolean is_recent = g_ascii_strtoull(line, &line, 10) > 0;
    ImgNode *node = layer ? img_node_parse(line) : NULL;
    if (!node)
        return FALSE;
    node->is_recent = is_recent;
    node->spool = layer->tar.spool;
    node->offset = offset;
    g_ptr_array_add(layer->nodes, node);
    img_filetree_put(stock->tree, node);
    if (owner)
        img_filetree_claim(stock->tree, node->path, owner);
    return TRUE;
}

static gboolean read_list(ImgStock *stock, char *text)
{
    g_autoptr(GPtrArray) owners = read_head(stock, strsep(&text, "\n"));
    guint count = 0;
    for (char *line; (line = strsep(&text, "\n")) && *line;) {
        if (img_text_is(line, LAYER))
            count++;
        else if (!read_node(stock, owners, img_at(stock->layers, count - 1), line))
            return FALSE;
    }
    return count + 1 == stock->layers->len;
}

gboolean img_stock_open(ImgStock *stock, const ImgStockSource *source, GError **error)
{
    stock->tree = img_filetree_new(error);
    if (!stock->tree)
        return FALSE;
    Need need = {stock, .source = source};
    img_foreach (ImgLayer *, layer, stock->layers) {
        need.layer = layer;
        layer->nodes = img_array_new(img_node_unref);
        layer->packed = (ImgStretch){add_lazy(need, fetch_blob), 0, layer->blob->size};
        layer->tar = (ImgStretch){add_lazy(need, unpack_blob), 0, layer->size};
        img_filetree_add_layer(stock->tree, img_layer_copy(layer));
    }
    g_auto(ImgLayerReader) reader = {0};
    g_autofree char *list = NULL;
    need.layer = stock->layers->pdata[stock->layers->len - 1];
    if (!img_untar_each(img_layer_open(need.layer, &reader), take_list, &list, error))
        return FALSE;
    return (list && read_list(stock, list)) || fail_damaged(&need, error);
}
