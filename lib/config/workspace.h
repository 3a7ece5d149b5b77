/* config/workspace.h: a catalog with the recipes and tables that go with it: the installed ones,
 * overlaid file by file with the workspace's own. Immutable; threads may share it. */
#pragma once

#include "config/catalog.h"
#include "config/component.h"
#include "config/lockfile.h"
#include "config/tables.h"
#include "files/disk.h"
#include "files/fileset.h"
#include "files/lease.h"

#define IMG_CATALOG_PATH "images/catalog.yaml"
#define IMG_CATALOG_SCHEMA "images/catalog.schema.json" /* Among the installed files. */

typedef struct {
    char *home;        /* The user's folder; NULL if there is none, and the defaults apply. */
    char *root;        /* Where its catalog, lock and recipes are read: @home, or in a copy. */
    char *copy;        /* The top of the copy that is read, or NULL: see config/userfiles.h. */
    GHashTable *gaps;  /* In a revision's copy: each place that could not be reproduced -> why. */
    char *commit;      /* What @home has checked out, or what was copied; NULL outside git. */
    ImgFileSet *files; /* Dockerfile.base and images/..., by those paths. */
    ImgFileSet *own_files; /* The files that the user's folder has, as it has them. */
    char *installed_hash;  /* Of the files that came with imgctl. */
    ImgCatalog *catalog;
    const ImgSettings *settings; /* The catalog's. */
    ImgMap *components;          /* name -> ImgComponent */
    ImgTables *tables;
    gboolean own_user; /* It installs the component `user` in a way of its own. */
    ImgScratch *scratch;
} ImgWorkspace;

/* The workspace in @folder, which must exist; with NULL, the nearest one upwards. Sets *@home to
 * NULL if there is none. */
gboolean img_workspace_find(const char *folder, char **home, GError **error);

/* @home may be NULL. @copy, if given, is read in its place. */
ImgWorkspace *img_workspace_open(const char *home, const char *copy, GError **error);

/* The workspace in @home as the git revision @name has it. Fails with IMG_ERROR_NOT_REPRODUCIBLE if
 * this machine cannot give its catalog, lock or recipes. */
ImgWorkspace *img_workspace_open_revision(const char *home, const char *name, GError **error);

/* The workspace in @home under another catalog, to see what an edit would do. */
ImgWorkspace *img_workspace_open_edited(const char *home, const char *catalog_text, GError **error);

void img_workspace_free(ImgWorkspace *workspace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgWorkspace, img_workspace_free)

/* The folder with the installed Dockerfile.base and images/. */
char *img_workspace_installed(void);
