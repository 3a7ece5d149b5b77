/* spec/workspace.h: a catalog with the recipes and tables that go with it: the installed ones,
 * overlaid file by file with the workspace's own. Immutable; threads may share it. */
#pragma once

#include "files/disk.h"
#include "files/fileset.h"
#include "spec/catalog.h"

#define IMG_CATALOG_PATH "images/catalog.yaml"
#define IMG_LOCK_PATH "images/catalog.lock.json"

typedef struct {
    char *home;        /* The user's folder; NULL if there is none, and the defaults apply. */
    char *root;        /* Where its files are read: @home, or a copy of it. */
    char *commit;      /* What @home has checked out, or what was copied; NULL outside git. */
    ImgFileSet *files; /* Dockerfile.base and images/..., by those paths. */
    ImgCatalog *catalog;
    json_t *settings;                                 /* The catalog's. */
    json_t *components;                               /* name -> its manifest. */
    json_t *systems, *cudas, *gpus, *cudnns, *checks; /* The rows of the tables in images/. */
    gboolean own_user; /* It installs the component `user` in a way of its own. */
    ImgScratch *scratch;
} ImgWorkspace;

/* The workspace in @folder, which must exist; with NULL, the nearest one upwards. Sets *@home to
 * NULL if there is none. */
gboolean img_workspace_find(const char *folder, char **home, GError **error);

/* @home may be NULL. @copy, if given, is read in its place. */
ImgWorkspace *img_workspace_open(const char *home, const char *copy, GError **error);

/* The workspace in @home as @revision has it. */
ImgWorkspace *img_workspace_open_revision(const char *home, const char *revision, GError **error);

/* The same files under another catalog, to see what an edit would do. */
ImgWorkspace *img_workspace_open_edited(const char *home, const char *catalog_text, GError **error);

void img_workspace_free(ImgWorkspace *workspace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgWorkspace, img_workspace_free)

/* The paths under the root that builds read. The caller owns the result. */
json_t *img_workspace_inputs(const ImgWorkspace *workspace);

/* Where @path, as the catalog wrote it, is now. Fails if it leads out of the workspace. */
char *img_workspace_path(const ImgWorkspace *workspace, const char *path, GError **error);

/* Whether @path, under the root, is git's or one of ours: the catalog, the lock or a recipe. */
gboolean img_workspace_is_own(const char *path);

/* Adds what is under the folder @path, as the catalog wrote it, unchanged. It leaves out our own
 * files, which would tie every key to the whole catalog, and what @filter, if given, does. */
gboolean img_workspace_add_folder(const ImgWorkspace *workspace, ImgFileSet *set, const char *path,
                                  ImgFileFilter filter, void *data, GError **error);

/* The folder with the installed Dockerfile.base and images/. The caller frees it. */
char *img_workspace_installed(void);
