#include "plan/order.h"

#include "recipe/donors.h"

ImgList *img_order_needs(const ImgWorkspace *workspace, const char *name)
{
    const ImgCatalog *catalog = workspace->catalog;
    g_autofree char *parent = img_catalog_parent(catalog, name);
    ImgList *needs = img_list_of(parent);
    if (!img_catalog_writes(catalog, name, "copy") &&
        !img_catalog_writes(catalog, name, "dockerfile"))
        return needs;
    g_autoptr(ImgSpec) spec = img_spec_new(workspace, name);
    g_autoptr(ImgList) donors = img_donors_list(workspace, spec);
    img_list_each (donors, donor)
        img_list_add_once(needs, donor);
    return needs;
}

ImgList *img_order_implied(const ImgWorkspace *workspace, const ImgList *names)
{
    g_autoptr(ImgMap) seen = img_map_new();
    img_list_each (names, name)
        img_map_set(seen, name, "");
    ImgList *implied = img_list_new();
    img_map_each (seen, next) {
        g_autoptr(ImgList) needs = img_order_needs(workspace, next->key);
        img_list_each (needs, needed) {
            if (img_map_get(seen, needed) || !img_catalog_has(workspace->catalog, needed))
                continue;
            img_map_set(seen, needed, "");
            img_list_add(implied, needed);
        }
    }
    return implied;
}

ImgList *img_order_needed_ids(const ImgWorkspace *workspace, const ImgList *names)
{
    ImgList *ids = img_list_new();
    img_list_each (names, name) {
        g_autoptr(ImgList) own = img_list_of(name), needs = img_order_implied(workspace, own);
        g_autoptr(ImgSpec) spec = needs->len > 0 ? img_spec_new(workspace, name) : NULL;
        img_foreach (const ImgPlatform *, platform, spec ? spec->platforms : NULL) {
            img_list_each (needs, needed) {
                g_autoptr(ImgSpec) other = img_spec_new_on(workspace, needed, platform);
                img_list_add_once(ids, other->id);
            }
        }
    }
    return ids;
}

typedef struct {
    const ImgWorkspace *workspace;
    ImgList *path;  /* From the first image to the one that is looked at. */
    ImgMap *depths; /* name -> a number, one more than its depth. */
} Search;

/* How many generations come before @name. With -1, the path leads to the fault. */
static int find_depth(const Search *search, const char *name)
{
    int depth = GPOINTER_TO_INT(img_map_find(search->depths, name)) - 1;
    if (depth >= 0)
        return depth;
    gboolean is_too_far = img_list_has(search->path, name) || search->path->len > IMG_LINEAGE_LIMIT;
    img_list_add(search->path, name);
    if (is_too_far)
        return -1;
    depth = 0;
    g_autoptr(ImgList) needs = img_order_needs(search->workspace, name);
    img_list_each (needs, needed) {
        int under = find_depth(search, needed);
        if (under < 0)
            return -1;
        depth = MAX(depth, under + 1);
    }
    g_ptr_array_remove_index(search->path, search->path->len - 1);
    img_map_put(search->depths, name, GINT_TO_POINTER(depth + 1));
    return depth;
}

GPtrArray *img_order_generations(const ImgWorkspace *workspace, const ImgList *names)
{
    GPtrArray *generations = img_array_new(img_array_free);
    g_autoptr(ImgMap) depths = img_map_new_of(NULL);
    img_list_each (names, name) {
        g_autoptr(ImgList) path = img_list_new();
        int depth = find_depth(&(Search){workspace, path, depths}, name);
        while ((int)generations->len <= MAX(depth, 0))
            g_ptr_array_add(generations, img_list_new());
        img_list_add(generations->pdata[MAX(depth, 0)], name);
    }
    return generations;
}

gboolean img_order_accept(const ImgWorkspace *workspace, const char *name, GError **error)
{
    g_autoptr(ImgMap) depths = img_map_new_of(NULL);
    g_autoptr(ImgList) path = img_list_new();
    if (find_depth(&(Search){workspace, path, depths}, name) >= 0)
        return TRUE;
    if (path->len > IMG_LINEAGE_LIMIT + 1)
        return img_fail(error, IMG_ERROR_INVALID,
                        "the images that it is made of are more than %d deep", IMG_LINEAGE_LIMIT);
    g_autofree char *cycle = img_list_join(path, " -> ");
    return img_fail(error, IMG_ERROR_INVALID,
                    "these images take files from each other in a cycle: %s", cycle);
}
