/* layer/filetree.h: the files that an image adds to its base, and whose they are. Threads may share
 * a tree that no longer changes. */
#pragma once

#include "core/map.h"
#include "core/node.h"
#include "layer/layer.h"

/* A package that has files in a tree. */
typedef struct {
    char *kind; /* deb, rpm, conda or pip */
    char *name, *version;
    char *place;         /* Its prefix or its site-packages; "" for the system's. */
    guint batch;         /* Which run of apt or dnf brought it, from 0; or one of those below. */
    char *build;         /* Tells it from others of its version; "" if nothing does. */
    gint64 installed_at; /* The time of its record, in nanoseconds; 0 if it has none. */
} ImgOwner;

enum {
    IMG_BATCH_UPGRADES = 9998, /* It came with the upgrade of the base. */
    IMG_BATCH_USERS = 9999,    /* A command of the user's has installed it. */
};

/* Whether it is a deb or an RPM. */
gboolean img_owner_is_systems(const ImgOwner *owner);

typedef struct ImgFileTree ImgFileTree;

ImgFileTree *img_filetree_new(GError **error);

/* From a report of the probe's, in which files are followed by their content if it @has_content. */
ImgFileTree *img_filetree_read(ImgStream report, gboolean has_content, GError **error);

/* Reads reports with content, each after a line that names it, as far as the line IMG_NODES_END.
 * @take owns each tree. */
typedef void (*ImgReportFunc)(const char *name, ImgFileTree *tree, void *data);
gboolean img_filetree_read_each(ImgStream reports, ImgReportFunc take, void *data, GError **error);

ImgFileTree *img_filetree_ref(const ImgFileTree *tree);
void img_filetree_unref(ImgFileTree *tree); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgFileTree, img_filetree_unref)

/* Borrowed, or NULL. */
const ImgNode *img_filetree_find(const ImgFileTree *tree, const char *path);
const ImgOwner *img_filetree_owner(const ImgFileTree *tree, const char *path);

/* Of ImgNode, by path. */
GPtrArray *img_filetree_nodes(const ImgFileTree *tree);

/* The bytes that it keeps on disk. */
gint64 img_filetree_size(const ImgFileTree *tree);

/* The content of a file, with a NUL after it. It is empty if the file is too large to be a
 * package's record or a Python module, or if the tree does not hold it. */
GBytes *img_filetree_load(const ImgNode *node, GError **error);

/* Replaces what was at the node's path. */
void img_filetree_put(ImgFileTree *tree, const ImgNode *node);

/* Replaces what was at the node's path with a copy of @node that has @content. That is a file of
 * its own, whatever links it had. */
gboolean img_filetree_write(ImgFileTree *tree, const ImgNode *node, GBytes *content,
                            GError **error);

/* Removes the node alone. */
void img_filetree_remove(ImgFileTree *tree, const char *path);

/* The tree owns the result. */
ImgOwner *img_filetree_add_owner(ImgFileTree *tree, const char *kind, const char *name,
                                 const char *version, const char *place);

/* Puts all its owners in @batch. */
void img_filetree_set_batch(ImgFileTree *tree, guint batch);

/* Returns whether there is anything but a folder at @path, which is then @owner's, or with NULL
 * nobody's. */
gboolean img_filetree_claim(ImgFileTree *tree, const char *path, const ImgOwner *owner);

/* Puts @node, which is one of @other's, in @tree, with its content and its owner. */
void img_filetree_borrow(ImgFileTree *tree, const ImgFileTree *other, const ImgNode *node);

/* Lays @upper over @tree, which lies on @base, as copying it there would. A folder that is there
 * already keeps its mode and owner. Returns FALSE, and leaves half of it done, if a folder meets
 * something else: only the engine knows how it follows a link there. */
gboolean img_filetree_lay_over(ImgFileTree *tree, const ImgFileTree *upper,
                               const ImgFileTree *base);

/* Lays @upper over @tree as img_filetree_lay_over() does, but a file that it covers stays as a
 * *twin*: one that its package's layer keeps, though another package has the same. So that layer is
 * the same beside any others. A twin goes when its path is next changed. */
gboolean img_filetree_lay_beside(ImgFileTree *tree, const ImgFileTree *upper,
                                 const ImgFileTree *base);

typedef struct {
    ImgNode *node;
    const ImgOwner *owner;
} ImgTwin;

/* Borrowed, of ImgTwin; NULL if there are none at @path. */
const GPtrArray *img_filetree_twins(const ImgFileTree *tree, const char *path);

/* Gives the tree @spool, which holds content of its nodes or its layers. */
void img_filetree_add_spool(ImgFileTree *tree, ImgSpool *spool);

/* Gives the tree @layer, which is made of its nodes. */
void img_filetree_add_layer(ImgFileTree *tree, ImgLayer *layer);

/* Adds to @layers those of @tree and of the trees that it borrows from. They stay theirs. */
void img_filetree_list_layers(const ImgFileTree *tree, GPtrArray *layers);

/* A tree with the same files, that can be changed. */
ImgFileTree *img_filetree_copy(const ImgFileTree *tree, GError **error);
