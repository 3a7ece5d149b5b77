#include "layer/filetree.h"

#include "core/clock.h"
#include "core/counted.h"
#include "core/text.h"

#include <stdio.h>

enum { LOAD_LIMIT = 64 << 20, BUFFER_SIZE = 1 << 18, FLUSH_SIZE = 32 << 20 };

struct ImgFileTree {
    GHashTable *nodes;  /* Each node's path -> the node. */
    GHashTable *claims; /* The same paths -> ImgOwner. */
    GPtrArray *owners;  /* Of ImgOwner. */
    ImgMap *twins;      /* Some of the paths -> a GPtrArray of ImgTwin. */
    ImgSpool *spool;
    GPtrArray *more_spools, *layers;
    GPtrArray *borrowed; /* Of ImgFileTree: those whose spools and owners it uses. */
};

static void owner_free(ImgOwner *owner)
{
    g_free(owner->kind);
    g_free(owner->name);
    g_free(owner->version);
    g_free(owner->place);
    g_free(owner->build);
    g_free(owner);
}

gboolean img_owner_is_systems(const ImgOwner *owner)
{
    return img_text_is(owner->kind, "deb") || img_text_is(owner->kind, "rpm");
}

ImgFileTree *img_filetree_new(GError **error)
{
    ImgSpool *spool = img_spool_new(error);
    if (!spool)
        return NULL;
    ImgFileTree *tree = img_counted_new(ImgFileTree, 0);
    tree->nodes =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)img_node_unref);
    tree->claims = g_hash_table_new(g_str_hash, g_str_equal);
    tree->owners = img_array_new(owner_free);
    tree->twins = img_map_new_of(img_array_free);
    tree->spool = spool;
    tree->more_spools = img_array_new(img_spool_free);
    tree->layers = img_array_new(img_layer_free);
    tree->borrowed = img_array_new(img_filetree_unref);
    return tree;
}

static void clear_tree(ImgFileTree *tree)
{
    g_hash_table_unref(tree->claims);
    g_hash_table_unref(tree->nodes);
    img_array_free(tree->owners);
    img_map_free(tree->twins);
    img_spool_free(tree->spool);
    img_array_free(tree->more_spools);
    img_array_free(tree->layers);
    img_array_free(tree->borrowed);
}
IMG_DEFINE_COUNTED(ImgFileTree, img_filetree, tree, clear_tree)

typedef struct {
    ImgStream stream;
    GError *error;
    FILE *file;
    char *buffer;
    gint64 left; /* Of the content that is being read. */
    ImgSpool *spool;
    gint64 flushed;
} Report;

static ssize_t fill_file(void *cookie, char *buffer, size_t size)
{
    Report *report = cookie;
    if (report->error)
        return -1;
    /* The end of a container waits for all that its disk has yet to write, so that starts early. */
    if (report->spool && img_spool_size(report->spool) - report->flushed > FLUSH_SIZE) {
        report->flushed = img_spool_size(report->spool);
        img_spool_start_flush(report->spool);
    }
    return report->stream.read(report->stream.source, buffer, size, &report->error);
}

static gboolean fail_cut_short(Report *report, GError **error)
{
    if (report->error)
        return img_pass_on(error, report->error);
    return img_fail(error, IMG_ERROR_UNAVAILABLE, "the list of an image's files was cut short");
}

static gssize read_content(void *source, void *buffer, gsize size, GError **error)
{
    Report *report = source;
    size = MIN((gint64)size, report->left);
    report->left -= (gint64)size;
    if (fread(buffer, 1, size, report->file) == size)
        return (gssize)size;
    fail_cut_short(report, error);
    return -1;
}

/* @linked has the first node of each inode. */
static gboolean take_content(ImgFileTree *tree, Report *report, GHashTable *linked, ImgNode *node,
                             GError **error)
{
    const ImgNode *first = g_hash_table_lookup(linked, GUINT_TO_POINTER(node->inode));
    node->spool = tree->spool;
    if (first) {
        node->offset = first->offset;
        return TRUE;
    }
    ImgStretch stretch;
    report->left = node->size;
    if (!img_spool_append(tree->spool, (ImgStream){read_content, report}, &stretch, error))
        return FALSE;
    node->offset = stretch.offset;
    if (node->inode)
        g_hash_table_insert(linked, GUINT_TO_POINTER(node->inode), img_node_ref(node));
    return TRUE;
}

static gboolean read_nodes(ImgFileTree *tree, Report *report, gboolean has_content, GError **error)
{
    g_autoptr(GHashTable) linked =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)img_node_unref);
    g_autofree char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, report->file) > 0) {
        if (img_text_is(line, IMG_NODES_END))
            return TRUE;
        g_autoptr(ImgNode) node = img_node_parse(line);
        if (!node)
            break;
        if (has_content && !take_content(tree, report, linked, node, error))
            return FALSE;
        img_filetree_put(tree, node);
    }
    return fail_cut_short(report, error);
}

static void open_report(Report *report, ImgStream stream)
{
    *report = (Report){.stream = stream, .buffer = g_malloc(BUFFER_SIZE)};
    report->file = fopencookie(report, "r", (cookie_io_functions_t){.read = fill_file});
    (void)setvbuf(report->file, report->buffer, _IOFBF, BUFFER_SIZE);
}

static void report_clear(Report *report)
{
    (void)fclose(report->file);
    g_free(report->buffer);
    g_clear_error(&report->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

static ImgFileTree *read_tree(Report *report, gboolean has_content, GError **error)
{
    g_autoptr(ImgFileTree) tree = img_filetree_new(error);
    if (!tree)
        return NULL;
    report->spool = tree->spool;
    report->flushed = 0;
    gboolean done = read_nodes(tree, report, has_content, error);
    report->spool = NULL;
    return done ? g_steal_pointer(&tree) : NULL;
}

ImgFileTree *img_filetree_read(ImgStream report, gboolean has_content, GError **error)
{
    g_auto(Report) reader = {0};
    open_report(&reader, report);
    return read_tree(&reader, has_content, error);
}

gboolean img_filetree_read_each(ImgStream reports, ImgReportFunc take, void *data, GError **error)
{
    g_auto(Report) reader = {0};
    open_report(&reader, reports);
    g_autofree char *name = NULL;
    size_t room = 0;
    while (getline(&name, &room, reader.file) > 0) {
        if (img_text_is(name, IMG_NODES_END))
            return TRUE;
        ImgFileTree *tree = read_tree(&reader, TRUE, error);
        if (!tree)
            return FALSE;
        take(g_strchomp(name), tree, data);
    }
    return fail_cut_short(&reader, error);
}

const ImgNode *img_filetree_find(const ImgFileTree *tree, const char *path)
{
    return g_hash_table_lookup(tree->nodes, path);
}

const ImgOwner *img_filetree_owner(const ImgFileTree *tree, const char *path)
{
    return g_hash_table_lookup(tree->claims, path);
}

static int by_path(gconstpointer a, gconstpointer b)
{
    return strcmp((*(ImgNode *const *)a)->path, (*(ImgNode *const *)b)->path);
}

GPtrArray *img_filetree_nodes(const ImgFileTree *tree)
{
    GPtrArray *nodes = img_array_new(img_node_unref);
    GHashTableIter each;
    g_hash_table_iter_init(&each, tree->nodes);
    for (gpointer node; g_hash_table_iter_next(&each, NULL, &node);)
        g_ptr_array_add(nodes, img_node_ref(node));
    g_ptr_array_sort(nodes, by_path);
    return nodes;
}

gint64 img_filetree_size(const ImgFileTree *tree)
{
    return img_spool_size(tree->spool);
}

GBytes *img_filetree_load(const ImgNode *node, GError **error)
{
    if (!node || !node->spool || node->size > LOAD_LIMIT)
        return g_bytes_new_static("", 0);
    return img_stretch_load((ImgStretch){node->spool, node->offset, node->size}, error);
}

static void put_owned(ImgFileTree *tree, const ImgNode *node, const ImgOwner *owner)
{
    img_map_remove(tree->twins, node->path);
    g_hash_table_remove(tree->claims, node->path);
    g_hash_table_replace(tree->nodes, node->path, img_node_ref(node));
    if (owner)
        g_hash_table_insert(tree->claims, node->path, (gpointer)owner);
}

void img_filetree_put(ImgFileTree *tree, const ImgNode *node)
{
    put_owned(tree, node, img_filetree_owner(tree, node->path));
}

gboolean img_filetree_write(ImgFileTree *tree, const ImgNode *node, GBytes *content, GError **error)
{
    ImgStretch stretch;
    if (!img_spool_add(tree->spool, content, &stretch, error))
        return FALSE;
    g_autoptr(ImgNode) written = img_node_copy(node);
    written->inode = 0;
    written->spool = stretch.spool;
    written->offset = stretch.offset;
    written->size = stretch.size;
    img_filetree_put(tree, written);
    return TRUE;
}

void img_filetree_remove(ImgFileTree *tree, const char *path)
{
    img_map_remove(tree->twins, path);
    g_hash_table_remove(tree->claims, path);
    g_hash_table_remove(tree->nodes, path);
}

ImgOwner *img_filetree_add_owner(ImgFileTree *tree, const char *kind, const char *name,
                                 const char *version, const char *place)
{
    ImgOwner *owner = img_new(ImgOwner, g_strdup(kind), g_strdup(name), g_strdup(version),
                              g_strdup(place), .build = g_strdup(""));
    g_ptr_array_add(tree->owners, owner);
    return owner;
}

void img_filetree_set_batch(ImgFileTree *tree, guint batch)
{
    img_foreach (ImgOwner *, owner, tree->owners)
        owner->batch = batch;
}

gboolean img_filetree_claim(ImgFileTree *tree, const char *path, const ImgOwner *owner)
{
    const ImgNode *node = img_filetree_find(tree, path);
    if (!node || !img_node_is_file(node))
        return FALSE;
    g_hash_table_insert(tree->claims, node->path, (gpointer)owner);
    return TRUE;
}

void img_filetree_borrow(ImgFileTree *tree, const ImgFileTree *other, const ImgNode *node)
{
    gboolean is_last = img_at(tree->borrowed, tree->borrowed->len - 1) == other;
    if (!is_last && !g_ptr_array_find(tree->borrowed, other, NULL))
        g_ptr_array_add(tree->borrowed, img_filetree_ref(other));
    put_owned(tree, node, img_filetree_owner(other, node->path));
    GPtrArray *twins = img_map_find(other->twins, node->path);
    if (twins)
        img_map_put(tree->twins, node->path, g_ptr_array_ref(twins));
}

/* A cache of what a folder holds, such as fontconfig's, sees by its time that it has more now. */
static void put_changed(ImgFileTree *tree, const ImgNode *folder)
{
    g_autoptr(ImgNode) changed = img_node_copy(folder);
    changed->mtime += IMG_SECOND_NS;
    img_filetree_put(tree, changed);
}

gboolean img_filetree_lay_over(ImgFileTree *tree, const ImgFileTree *upper, const ImgFileTree *base)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(upper);
    img_foreach (const ImgNode *, node, nodes) {
        const ImgNode *own = img_filetree_find(tree, node->path);
        const ImgNode *under = own || !base ? own : img_filetree_find(base, node->path);
        if (under && S_ISDIR(under->mode) != S_ISDIR(node->mode))
            return FALSE;
        if (!under || !S_ISDIR(node->mode))
            img_filetree_borrow(tree, upper, node);
        else if (!own)
            put_changed(tree, under);
    }
    return TRUE;
}

static void twin_free(ImgTwin *twin)
{
    img_node_unref(twin->node);
    g_free(twin);
}

/* The file at @path with its twins, all as twins. */
static GPtrArray *list_as_twins(const ImgFileTree *tree, const ImgNode *file)
{
    GPtrArray *twins = img_array_new(twin_free);
    img_foreach (const ImgTwin *, twin, img_filetree_twins(tree, file->path))
        g_ptr_array_add(twins, img_new(ImgTwin, img_node_ref(twin->node), twin->owner));
    g_ptr_array_add(twins,
                    img_new(ImgTwin, img_node_ref(file), img_filetree_owner(tree, file->path)));
    return twins;
}

gboolean img_filetree_lay_beside(ImgFileTree *tree, const ImgFileTree *upper,
                                 const ImgFileTree *base)
{
    g_autoptr(ImgMap) covered = img_map_new_of(img_array_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, upper->nodes);
    for (gpointer path; g_hash_table_iter_next(&each, &path, NULL);) {
        if (img_filetree_owner(tree, path))
            img_map_put(covered, path, list_as_twins(tree, img_filetree_find(tree, path)));
    }
    if (!img_filetree_lay_over(tree, upper, base))
        return FALSE;
    img_map_each (covered, pair)
        img_map_put(tree->twins, pair->key, g_ptr_array_ref(pair->item));
    return TRUE;
}

const GPtrArray *img_filetree_twins(const ImgFileTree *tree, const char *path)
{
    return img_map_find(tree->twins, path);
}

void img_filetree_add_spool(ImgFileTree *tree, ImgSpool *spool)
{
    g_ptr_array_add(tree->more_spools, spool);
}

void img_filetree_add_layer(ImgFileTree *tree, ImgLayer *layer)
{
    g_ptr_array_add(tree->layers, layer);
}

void img_filetree_list_layers(const ImgFileTree *tree, GPtrArray *layers)
{
    g_ptr_array_extend(layers, tree->layers, NULL, NULL);
    img_foreach (const ImgFileTree *, other, tree->borrowed)
        img_filetree_list_layers(other, layers);
}

ImgFileTree *img_filetree_copy(const ImgFileTree *tree, GError **error)
{
    ImgFileTree *copy = img_filetree_new(error);
    if (copy)
        img_filetree_lay_over(copy, tree, NULL);
    return copy;
}
