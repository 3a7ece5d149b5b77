/* config/requested.h: the packages that an entry asks for, in its lists and in the files that it
 * names. The files are read only so far as to find what else they name; the installers get them
 * whole. */
#pragma once

#include "config/entry.h"
#include "config/project.h"

/* No list is NULL. Each path, also in a line for pip, starts at the workspace. */
typedef struct {
    ImgList *apt, *dnf;
    ImgList *conda, *channels;
    ImgList *of_environment; /* Those of conda's that an environment.yml asks for. */
    ImgMap *env;             /* Its `variables`. */
    /* The project files under `environment` and `requirements`; each may be NULL. */
    ImgProject *for_conda, *for_pip;
    ImgList *compile;    /* As it is written, but for paths, which start with ./ here. */
    ImgFileSet *sources; /* The folders and archives that it and the project files name. */
    struct {
        ImgList *plain;    /* Lines to give to pip that lead to no hashes. */
        ImgList *hashed;   /* Lines to give to pip that lead to requirements with hashes. */
        ImgList *sources;  /* Every option, from any file, that says where to look. */
        ImgList *requests; /* Every requirement that has a name, without its URL and options. */
        ImgList *meaning;  /* All that decides a solution: no comment, and no index's URL. */
        ImgList *logins;   /* The start of each URL with a login: https://me:${TOKEN}@host. */
        ImgFileSet *files;
    } pip;
    ImgList *paths; /* What was read, or was to be. */
} ImgRequested;

/* Fills @requested as far as it gets. */
gboolean img_requested_read(const ImgWorkspace *workspace, const ImgEntry *entry,
                            ImgRequested *requested, GError **error);
void img_requested_clear(ImgRequested *requested);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgRequested, img_requested_clear)

gboolean img_requested_has_pip(const ImgRequested *requested);

/* Borrowed: the project file that has packages for pip, or NULL. */
const ImgProject *img_requested_pip_project(const ImgRequested *requested);

/* The list `apt` or `dnf`, whichever is for @system. */
const ImgList *img_requested_for_system(const ImgRequested *requested, const ImgSystem *system);
