#include "layer/weights.h"

#include "core/text.h"
#include "files/untar.h"
#include "layer/owners.h"
#include "layer/rpmdb.h"

#define WHITEOUT ".wh."
#define OPAQUE ".wh..wh..opq" /* Hides all that lower layers have in its folder. */

enum { RECORD_LIMIT = 64 << 20 };

static gboolean take_record(ImgFileTree *tree, const ImgNode *node, ImgStream content,
                            GError **error)
{
    g_autofree char *bytes = g_malloc(node->size + 1);
    gint64 filled = 0;
    for (gssize count = 1; count > 0 && filled < node->size; filled += count) {
        count = content.read(content.source, bytes + filled, node->size - filled, error);
        if (count < 0)
            return FALSE;
    }
    g_autoptr(GBytes) record = g_bytes_new_static(bytes, filled);
    return img_filetree_write(tree, node, record, error);
}

static gboolean take_node(const ImgNode *node, ImgStream content, void *tree, GError **error)
{
    gboolean is_record = img_owners_is_record(node->path) || img_rpmdb_is_at(node->path);
    if (is_record && S_ISREG(node->mode) && node->size <= RECORD_LIMIT)
        return take_record(tree, node, content, error);
    img_filetree_put(tree, node);
    return TRUE;
}

ImgFileTree *img_weights_read_layer(ImgStream tar, GError **error)
{
    g_autoptr(ImgFileTree) tree = img_filetree_new(error);
    if (!tree || !img_untar_nodes(tar, take_node, tree, error))
        return NULL;
    return g_steal_pointer(&tree);
}

static const char *name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* @covers has the paths under which nothing of a lower layer is seen, each ending in a slash. */
static gboolean is_covered(const ImgMap *covers, const char *path)
{
    g_autofree char *start = g_strconcat(path, "/", NULL);
    for (char *slash; (slash = strrchr(start, '/')); *slash = '\0') {
        slash[1] = '\0';
        if (img_map_find(covers, start))
            return TRUE;
    }
    return img_map_find(covers, "") != NULL;
}

static void add_cover(ImgMap *covers, const ImgNode *node)
{
    const char *name = name_of(node->path);
    g_autofree char *folder = g_strndup(node->path, name - node->path);
    if (g_str_has_prefix(name, WHITEOUT) && !img_text_is(name, OPAQUE))
        name += strlen(WHITEOUT);
    g_autofree char *path = g_strconcat(folder, name, "/", NULL);
    if (!S_ISDIR(node->mode))
        img_map_set(covers, img_text_is(name, OPAQUE) ? folder : path, "");
}

static void find_visible(const GPtrArray *trees, ImgFileTree *files)
{
    g_autoptr(ImgMap) covers = img_map_new();
    for (guint i = trees->len; i-- > 0;) {
        g_autoptr(GPtrArray) nodes = img_filetree_nodes(trees->pdata[i]);
        img_foreach (const ImgNode *, node, nodes) {
            if (!g_str_has_prefix(name_of(node->path), WHITEOUT) &&
                !img_filetree_find(files, node->path) && !is_covered(covers, node->path))
                img_filetree_put(files, node);
        }
        img_foreach (const ImgNode *, node, nodes)
            add_cover(covers, node);
    }
}

static void layer_weight_free(ImgLayerWeight *weight)
{
    img_array_free(weight->packages);
    g_free(weight);
}

static int largest_first(gconstpointer one, gconstpointer other)
{
    const ImgPackageWeight *a = *(ImgPackageWeight *const *)one;
    const ImgPackageWeight *b = *(ImgPackageWeight *const *)other;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return strcmp(a->owner->name, b->owner->name);
}

static ImgLayerWeight *weigh(const ImgFileTree *tree, const ImgFileTree *files)
{
    ImgLayerWeight *weight = img_new(ImgLayerWeight, .packages = img_array_new(g_free));
    g_autoptr(GHashTable) by_owner = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree);
    img_foreach (const ImgNode *, node, nodes) {
        const ImgOwner *owner = img_filetree_owner(files, node->path);
        gboolean is_hidden = img_filetree_find(files, node->path) != node;
        weight->bytes += node->size;
        if (is_hidden)
            weight->hidden += node->size;
        else if (!owner)
            weight->unowned += node->size;
        if (is_hidden || !owner)
            continue;
        ImgPackageWeight *package = g_hash_table_lookup(by_owner, owner);
        if (!package) {
            package = img_new(ImgPackageWeight, owner, 0);
            g_hash_table_insert(by_owner, (gpointer)owner, package);
            g_ptr_array_add(weight->packages, package);
        }
        package->bytes += node->size;
    }
    g_ptr_array_sort(weight->packages, largest_first);
    return weight;
}

static gboolean claim_for_rpms(ImgFileTree *files, GError **error)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(files);
    img_foreach (const ImgNode *, node, nodes) {
        if (!img_rpmdb_is_at(node->path))
            continue;
        g_autoptr(GBytes) database = img_filetree_load(node, error);
        if (!database)
            return FALSE;
        g_autofree char *list = img_rpmdb_list(database, error);
        if (!list)
            return FALSE;
        img_owners_add_rpms(files, list);
    }
    return TRUE;
}

ImgWeights *img_weights_new(GPtrArray *trees, GError **error)
{
    g_autoptr(ImgFileTree) files = img_filetree_new(error);
    if (!files)
        return NULL;
    find_visible(trees, files);
    if (!claim_for_rpms(files, error) || !img_owners_find(files, error))
        return NULL;

    ImgWeights *weights =
        img_new(ImgWeights, img_filetree_ref(files), img_array_new(layer_weight_free),
                weigh(files, files), g_ptr_array_ref(trees));
    img_foreach (const ImgFileTree *, tree, trees) {
        ImgLayerWeight *weight = weigh(tree, files);
        g_ptr_array_add(weights->layers, weight);
        weights->whole->hidden += weight->hidden;
        weights->whole->bytes += weight->hidden;
    }
    return weights;
}

void img_weights_free(ImgWeights *weights)
{
    if (!weights)
        return;
    img_filetree_unref(weights->files);
    img_array_free(weights->layers);
    layer_weight_free(weights->whole);
    g_ptr_array_unref(weights->trees);
    g_free(weights);
}
