#include "layer/merge.h"

#include "core/text.h"

/* What is at @path after both builds, or NULL. */
static const ImgNode *find_final(const ImgMerge *merge, const char *path)
{
    const ImgNode *node = img_filetree_find(merge->second, path);
    if (node)
        return node->mode == IMG_NODE_DELETED ? NULL : node;
    g_autofree char *above = g_strdup(path);
    for (char *slash; (slash = strrchr(above, '/'));) {
        *slash = '\0';
        const ImgNode *changed = img_filetree_find(merge->second, above);
        if (changed && !S_ISDIR(changed->mode))
            return NULL;
    }
    return img_filetree_find(merge->middle, path);
}

/* What was under a folder that is gone goes with that. */
static gboolean needs_deleting(const ImgMerge *merge, const char *path)
{
    if (find_final(merge, path))
        return FALSE;
    g_autofree char *parent = g_path_get_dirname(path);
    const ImgNode *folder = find_final(merge, parent);
    return img_text_is(parent, ".") || (folder && S_ISDIR(folder->mode));
}

/* No listing has what a container mounts over, so only the second build can show that a file of the
 * first is gone. */
static gboolean survives(const ImgMerge *merge, const ImgNode *node)
{
    if (node->mode == IMG_NODE_DELETED)
        return FALSE;
    return find_final(merge, node->path) || !img_filetree_find(merge->middle, node->path);
}

/* @before is what the first build has at the path of the second's @node, or NULL. */
static gboolean is_only_on_the_way(const ImgNode *node, const ImgNode *before)
{
    return before && S_ISDIR(node->mode) && img_node_is_like(node, before) &&
           node->mtime == before->mtime;
}

ImgFileTree *img_merge_trees(const ImgMerge *merge, GError **error)
{
    ImgFileTree *tree = img_filetree_new(error);
    if (!tree)
        return NULL;
    g_autoptr(GPtrArray) first = img_filetree_nodes(merge->first);
    img_foreach (const ImgNode *, node, first) {
        if (survives(merge, node))
            img_filetree_borrow(tree, merge->first, node);
    }
    g_autoptr(GPtrArray) second = img_filetree_nodes(merge->second);
    img_foreach (const ImgNode *, node, second) {
        if (node->mode != IMG_NODE_DELETED &&
            !is_only_on_the_way(node, img_filetree_find(tree, node->path)))
            img_filetree_borrow(tree, merge->second, node);
    }
    g_autoptr(GPtrArray) base = img_filetree_nodes(merge->base);
    img_foreach (const ImgNode *, node, base) {
        if (!needs_deleting(merge, node->path))
            continue;
        g_autoptr(ImgNode) deleted = img_node_new(node->path, IMG_NODE_DELETED);
        img_filetree_put(tree, deleted);
    }
    return tree;
}
