/* config/sources.h: the folders and archives of a workspace from which packages are built. */
#pragma once

#include "config/workspace.h"

/* Adds the file or the folder at @path to @sources, under that path. What tools leave in a
 * project's folder stays out, since it differs between checkouts. */
gboolean img_sources_add(const ImgWorkspace *workspace, ImgFileSet *sources, const char *path,
                         GError **error);

/* What @sources have at @path or under it, by the same paths. */
ImgFileSet *img_sources_at(const ImgFileSet *sources, const char *path);

/* Canonical text of those of @sources that say what a package is called and what it needs. */
char *img_sources_describe(const ImgFileSet *sources);
