#include "core/node.h"

#include "core/counted.h"
#include "core/text.h"

#include <inttypes.h>
#include <stdio.h>

#define NUMBERS "%o %u %u %u %u %" SCNd64 " %" SCNd64 " %" SCNd64 " %u %" SCNx64

ImgNode *img_node_new(const char *path, guint32 mode)
{
    return img_counted_new(ImgNode, .path = g_strdup(path), .mode = mode, .target = g_strdup(""),
                           .attributes = g_strdup(""));
}

ImgNode *img_node_copy(const ImgNode *node)
{
    ImgNode *copy = img_counted_new(ImgNode, 0);
    *copy = *node;
    copy->path = g_strdup(node->path);
    copy->target = g_strdup(node->target);
    copy->attributes = g_strdup(node->attributes);
    return copy;
}

static void clear_node(ImgNode *node)
{
    g_free(node->path);
    g_free(node->target);
    g_free(node->attributes);
}
IMG_DEFINE_COUNTED(ImgNode, img_node, node, clear_node)

gboolean img_node_is_file(const ImgNode *node)
{
    return node->mode != IMG_NODE_DELETED && !S_ISDIR(node->mode);
}

gboolean img_node_is_like(const ImgNode *a, const ImgNode *b)
{
    if (a->mode != b->mode || a->uid != b->uid || a->gid != b->gid || a->size != b->size)
        return FALSE;
    if (a->major != b->major || a->minor != b->minor)
        return FALSE;
    return img_text_is(a->target, b->target) && img_text_is(a->attributes, b->attributes);
}

void img_node_add_attribute(ImgNode *node, const char *name, const void *value, gsize size)
{
    g_autofree char *before = node->attributes;
    g_autofree char *key = g_uri_escape_string(name, NULL, FALSE);
    g_autofree char *text = g_uri_escape_bytes(value, size, NULL);
    node->attributes = g_strconcat(before, *before ? "&" : "", key, "=", text, NULL);
}

char *img_node_format(const ImgNode *node)
{
    g_autofree char *path = g_uri_escape_string(node->path, "/", FALSE);
    g_autofree char *target = g_uri_escape_string(node->target, "/", FALSE);
    return g_strdup_printf(NUMBERS "\t%s\t%s\t%s\n", node->mode, node->uid, node->gid, node->major,
                           node->minor, node->size, node->mtime, node->ctime, node->inode,
                           node->fingerprint, path, target, node->attributes);
}

ImgNode *img_node_parse(const char *line)
{
    g_auto(GStrv) columns = g_strsplit(line, "\t", -1);
    if (g_strv_length(columns) != 4)
        return NULL;
    g_autofree char *path = g_uri_unescape_string(columns[1], NULL);
    g_autofree char *target = g_uri_unescape_string(columns[2], NULL);
    if (!img_text_or(path, NULL) || !target)
        return NULL;

    g_autoptr(ImgNode) node = img_node_new(path, 0);
    img_text_assign(&node->target, target);
    img_text_assign(&node->attributes, g_strchomp(columns[3]));
    int count =
        sscanf(columns[0], NUMBERS, &node->mode, &node->uid, &node->gid, &node->major, &node->minor,
               &node->size, &node->mtime, &node->ctime, &node->inode, &node->fingerprint);
    if (count != 10 || node->size < 0)
        return NULL;
    return g_steal_pointer(&node);
}
