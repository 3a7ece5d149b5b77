#include "make/environment.h"

#include "core/text.h"
#include "layer/owners.h"
#include "layer/split.h"
#include "recipe/stockkeys.h"

enum { LOOKUPS_AT_ONCE = 8 };

struct ImgEnvironment {
    const ImgTargetBuilder *builder;
    ImgTask *task;
    const ImgPackageStep *step;
    ImgMap *keys;     /* As img_stock_keys_of_packages() gives them. */
    GPtrArray *known; /* For each of those, its ImgStock or NULL. */
};

ImgEnvironment *img_environment_new(const ImgTargetBuilder *builder, ImgTask *task,
                                    const ImgPart *part)
{
    const ImgTarget *target = builder->target;
    ImgEnvironment *environment =
        img_new(ImgEnvironment, builder, task, .known = g_ptr_array_new());
    img_foreach (const ImgPackageStep *, step, target->recipe->package_steps) {
        if (step->part == part)
            environment->step = step;
    }
    environment->keys = img_stock_keys_of_packages(target->recipe, target->spec, environment->step);
    g_ptr_array_set_size(environment->known, (gint)img_map_size(environment->keys));
    return environment;
}

void img_environment_free(ImgEnvironment *environment)
{
    img_map_free(environment->keys);
    g_ptr_array_unref(environment->known);
    g_free(environment);
}

void img_environment_include_known(const ImgEnvironment *environment)
{
    img_map_each (environment->keys, pair)
        img_stocks_include(environment->builder->stocks, pair->key);
}

static void look_up(gsize index, void *data)
{
    const ImgEnvironment *environment = data;
    const ImgPair *pair = img_map_pairs(environment->keys)->pdata[index];
    environment->known->pdata[index] =
        (gpointer)img_stocks_find(environment->builder->stocks, pair->key, IMG_STOCK_LASTS);
}

ImgPackageSet *img_environment_leave_known(const ImgEnvironment *environment, ImgFileSet *orders)
{
    img_parallel(environment->known->len, LOOKUPS_AT_ONCE, look_up, (void *)environment);
    const ImgPackageSet *set = environment->step->set;
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    g_autoptr(GString) laid = g_string_new(NULL);
    img_foreach (ImgPackagePin *, pin, set ? set->pins : NULL)
        g_ptr_array_add(rest, pin);
    img_map_each (environment->keys, pair) {
        if (!environment->known->pdata[pair_index])
            continue;
        g_ptr_array_remove(rest, pair->item);
        img_package_pin_append_columns(pair->item, laid);
        g_string_append_c(laid, '\n');
    }
    if (laid->len == 0)
        return NULL;
    img_task_say(environment->task, IMG_EVENT_REUSE, "%u of conda's %u packages are known",
                 set->pins->len - rest->len, set->pins->len);
    g_autofree char *path =
        g_strconcat(IMG_PACKAGES_FOLDER, environment->step->id, "/laid.tsv", NULL);
    img_fileset_add_text(orders, path, laid->str);
    return img_package_set_choose(set, rest);
}

static gboolean has_link_scripts(const GPtrArray *nodes)
{
    img_foreach (const ImgNode *, node, nodes) {
        if (g_str_has_suffix(node->path, "-link.sh") &&
            img_text_matches(".*/bin/\\.[^/]+-(pre|post)-link\\.sh", node->path))
            return TRUE;
    }
    return FALSE;
}

/* A link of one package may stand where another has a folder. */
static gboolean meets(const ImgFileTree *tree, const ImgFileTree *package)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(package);
    img_foreach (const ImgNode *, node, nodes) {
        const ImgNode *there = img_filetree_find(tree, node->path);
        if (there && !(S_ISDIR(there->mode) && S_ISDIR(node->mode)))
            return TRUE;
    }
    return FALSE;
}

ImgFileTree *img_environment_lay(const ImgEnvironment *environment, const ImgFileTree *installed)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(installed);
    g_autoptr(ImgFileTree) whole =
        has_link_scripts(nodes) ? NULL : img_filetree_copy(installed, NULL);
    img_foreach (const ImgStock *, stock, whole ? environment->known : NULL) {
        if (stock &&
            (meets(whole, stock->tree) || !img_filetree_lay_over(whole, stock->tree, NULL)))
            return NULL;
    }
    return g_steal_pointer(&whole);
}

/* Sets aside the names of the packages with a file that is not theirs in the tree, and of those
 * whose it is. */
static gboolean note_disputes(const ImgFileTree *tree, const ImgNode *record, ImgMap *disputed,
                              GError **error)
{
    g_autofree char *prefix = img_owners_conda_prefix(record->path);
    const ImgOwner *owner = prefix ? img_filetree_owner(tree, record->path) : NULL;
    g_autoptr(GBytes) bytes = owner ? img_filetree_load(record, error) : NULL;
    if (!bytes)
        return !owner;
    g_autoptr(json_t) package = img_json_parse(bytes, record->path, IMG_ERROR_FAILED, NULL);
    img_json_each (json_object_get(package, "files"), file) {
        g_autofree char *path = g_strconcat(prefix, "/", json_string_value(file), NULL);
        const ImgOwner *holder = img_filetree_owner(tree, path);
        if (holder == owner || (!holder && g_str_has_suffix(path, ".pyc")))
            continue;
        img_map_set(disputed, owner->name, "");
        img_map_set(disputed, holder ? holder->name : "", "");
    }
    return TRUE;
}

static gboolean stock_package(const ImgEnvironment *environment, const ImgFileTree *tree,
                              const char *key, const ImgLayer *layer, GError **error)
{
    g_autoptr(ImgFileTree) package = img_filetree_new(error);
    if (!package)
        return FALSE;
    img_foreach (const ImgNode *, node, layer->nodes)
        img_filetree_borrow(package, tree, node);
    return img_stocks_add(environment->builder->stocks, key, NULL, package, NULL, error) != NULL;
}

/* Name -> the layer that holds all of that package, and nothing else. */
static ImgMap *find_own_layers(const ImgFileTree *tree)
{
    g_autoptr(GPtrArray) layers = g_ptr_array_new();
    img_filetree_list_layers(tree, layers);
    ImgMap *own = img_map_new_of(NULL);
    img_foreach (ImgLayer *, layer, layers) {
        const ImgOwner *only = NULL;
        gboolean is_alone = layer->size >= IMG_SPLIT_LARGE;
        img_foreach (const ImgNode *, node, is_alone ? layer->nodes : NULL) {
            const ImgOwner *owner = img_filetree_owner(tree, node->path);
            is_alone &= S_ISDIR(node->mode) || (owner && (!only || owner == only));
            only = owner ? owner : only;
        }
        if (is_alone && only)
            img_map_put(own, only->name, layer);
    }
    return own;
}

gboolean img_environment_stock(const ImgEnvironment *environment, const ImgFileTree *tree,
                               GError **error)
{
    g_autoptr(GPtrArray) nodes =
        img_map_size(environment->keys) > 0 ? img_filetree_nodes(tree) : NULL;
    if (!nodes || has_link_scripts(nodes))
        return TRUE;
    g_autoptr(ImgMap) layers = find_own_layers(tree), disputed = img_map_new();
    img_foreach (const ImgNode *, node, nodes) {
        if (!note_disputes(tree, node, disputed, error))
            return FALSE;
    }
    img_map_each (environment->keys, pair) {
        const char *name = ((const ImgPackagePin *)pair->item)->name;
        const ImgLayer *layer = img_map_find(layers, name);
        if (layer && !img_map_get(disputed, name) && !environment->known->pdata[pair_index] &&
            !stock_package(environment, tree, pair->key, layer, error))
            return FALSE;
    }
    return TRUE;
}
