/* core/node.h: one name in an image's file system, and the line in which the probe reports it. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

/* The mode of a name that the base has and the image has not. */
enum { IMG_NODE_DELETED = 0 };

/* Where the probe and the list of the base's files are put, in a container that it reads. */
#define IMG_CHANGES_FOLDER ".imgctl-changes"

/* The line after the last node, without which a report was cut short. */
#define IMG_NODES_END "end\n"

/* Immutable once it is shared. */
typedef struct {
    char *path; /* From the root, with no slash at either end. Any bytes. */
    guint32 mode, uid, gid;
    guint32 major, minor; /* Of a device. */
    gint64 size;          /* 0 unless it is a regular file. */
    gint64 mtime, ctime;  /* In nanoseconds. */
    guint64 fingerprint;  /* Of its content, where its ctime would show no change; else 0. */
    gboolean is_recent;   /* Its mtime is when a step wrote it: see layer/dates.h. */
    guint32 inode;        /* 0, or a number that it shares with its hard links. */
    char *target;         /* Of a symbolic link, else "". */
    char *attributes;     /* The extended ones: sorted NAME=VALUE, both URL-escaped, joined by &. */

    struct ImgSpool *spool; /* Borrowed: what holds its content, if anything. */
    gint64 offset;          /* Of its content in the spool. */
} ImgNode;

ImgNode *img_node_new(const char *path, guint32 mode);
ImgNode *img_node_copy(const ImgNode *node);
ImgNode *img_node_ref(const ImgNode *node);
void img_node_unref(ImgNode *node); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgNode, img_node_unref)

/* Whether @node is neither deleted nor a folder. */
gboolean img_node_is_file(const ImgNode *node);

/* Whether two are the same but for their paths, times and content. */
gboolean img_node_is_like(const ImgNode *a, const ImgNode *b);

/* Adds to its attributes, which must come in order. */
void img_node_add_attribute(ImgNode *node, const char *name, const void *value, gsize size);

/* With the line's end. */
char *img_node_format(const ImgNode *node);

/* NULL if @line is no node. */
ImgNode *img_node_parse(const char *line);
