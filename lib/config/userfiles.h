/* config/userfiles.h: reading the files that a catalog names, in a workspace or a copy of it.
 *
 * A copy holds the catalog, lock and recipes in own/, with their links followed. The user's files
 * are in files/, by their paths, with links as links. What the catalog reaches through a link is in
 * linked/, since the link's target may be anywhere. */
#pragma once

#include "config/workspace.h"

#define IMG_COPY_OWN "own"
#define IMG_COPY_FILES "files"

/* The recipes and tables, by their paths in a workspace. Ends with NULL. */
extern const char *const IMG_RECIPE_PATHS[];

/* Where a copy keeps the catalog's @path, under its top. */
char *img_inputs_place(const char *path, gboolean is_linked);

/* Whether @path, as the catalog wrote it, stays inside the workspace. */
gboolean img_workspace_path_is_inside(const char *path);

/* @written, which starts at the workspace's @folder, as a path from the workspace. Fails if it
 * leads out. */
char *img_workspace_locate(const char *folder, const char *written, GError **error);

/* Where @path, as the catalog wrote it, is now. Fails if it leads out of the workspace, or if a
 * revision's cannot be reproduced. */
char *img_workspace_path(const ImgWorkspace *workspace, const char *path, GError **error);

/* Adds what is under the folder @path, as the catalog wrote it, unchanged. It leaves out our own
 * files, which would tie every key to the whole catalog; the .git file of a submodule, which
 * differs between checkouts; and what @filter, if given, does. */
gboolean img_workspace_add_folder(const ImgWorkspace *workspace, ImgFileSet *set, const char *path,
                                  ImgFileFilter filter, void *data, GError **error);

/* Adds the file or the folder @written, as the catalog wrote it, as @path. */
gboolean img_workspace_add_path(const ImgWorkspace *workspace, ImgFileSet *set, const char *path,
                                const char *written, GError **error);

/* Reads the text file @written, as the catalog wrote it. */
char *img_workspace_load_text(const ImgWorkspace *workspace, const char *written, GError **error);
