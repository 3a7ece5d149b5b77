/* files/gittree.h: finding one's way in a commit as in its checkout: through links and into
 * submodules. Private to this folder. */
#pragma once

#include "files/libgit.h"

/* One commit of the outermost repository or of a submodule. */
typedef struct {
    git_repository *repository; /* Bare, with an empty index and new objects kept in memory. */
    git_oid commit, tree;
    char *prefix; /* Its path from the top, with a slash; "" for the outermost. */
} ImgGitSource;

typedef struct {
    const ImgGitSource *source;
    char *path; /* From the top, with no link on the way. */
    git_oid id;
    git_filemode_t mode;
} ImgGitNode;

typedef struct ImgGitTree ImgGitTree;

/* @revision of the repository that @folder is in. */
ImgGitTree *img_gittree_open(const char *folder, const char *revision, GError **error);
void img_gittree_free(ImgGitTree *tree);

/* The work tree's real path, with a slash. */
const char *img_gittree_top(const ImgGitTree *tree);

const git_oid *img_gittree_commit(const ImgGitTree *tree);

/* What @folder holds under @name; a submodule is given as a folder. Fails with IMG_ERROR_NOT_FOUND
 * if the commit has no such thing, and with another code if this machine lacks it. */
const ImgGitNode *img_gittree_child(ImgGitTree *tree, const ImgGitNode *folder, const char *name,
                                    GError **error);

/* NULL for the top. */
const ImgGitNode *img_gittree_parent(ImgGitTree *tree, const ImgGitNode *node);

/* The node at @path, which is absolute, as in the work tree. Every link is followed. If one leads
 * out of the work tree, the result is NULL with no error, and *@outside is set to where. Fails as
 * img_gittree_child() does. */
const ImgGitNode *img_gittree_find(ImgGitTree *tree, const char *path, char **outside,
                                   GError **error);

/* The blob at @node, as it is stored. */
git_blob *img_gittree_blob(const ImgGitNode *node, GError **error);
