/* config/project.h: a *project file*: a lock file of another tool's, or a pyproject.toml. That tool
 * reads it, in the engine. Here it is looked at only for the other files that the tool will want.
 */
#pragma once

#include "config/entry.h"
#include "config/formats.h"
#include "config/workspace.h"

typedef struct {
    const ImgFormat *format;
    char *path;        /* From the workspace. */
    ImgFileSet *files; /* It and its manifests by such paths, and IMG_PROJECT_CHOICES. */
    ImgList *paths;    /* Of those, and of its sources. */
    ImgList *sources;  /* The folders and files of the workspace that it may install. */
    ImgList *named;    /* Words of its manifests, among which are the packages that it asks for. */
    char *meaning;     /* A hash of all in its files that bears on its packages. */
    gboolean has_pip, has_git; /* It may have packages for pip, and some of them from git. */
} ImgProject;

/* A line each: the word of its format, its path, and then options for its tool. The name goes on
 * with that of the field. */
#define IMG_PROJECT_CHOICES ".imgctl-project-"

/* Reads @written, which is at @path and has @text. */
ImgProject *img_project_read(const ImgWorkspace *workspace, const ImgFormat *format,
                             const ImgPackageFile *written, const char *path, const char *text,
                             GError **error);

/* Accepts NULL. */
void img_project_free(ImgProject *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgProject, img_project_free)
