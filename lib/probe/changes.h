/* probe/changes.h: the files in which an image differs from its base. Listings and changes are
 * lines of core/node.h, for all under the folder @root but what is at the paths in @hidden. A file
 * that cannot be read ends the program. */
#pragma once

#include "core/map.h"

#include <stdio.h>

/* What a container's runtime has put over the image: a set of paths from the root. Mounts at
 * @volumes, which end with NULL, start as copies of the image's files, and so are not among
 * them. */
ImgMap *img_changes_find_hidden(char **volumes);

/* Whether the container's root is a folder of some disk, as under a storage driver that gives each
 * container a copy of its image. Every file then has a new ctime. */
gboolean img_changes_root_is_copy(void);

/* With @by_content, each file is read, so that a change is seen without its ctime. */
void img_changes_list(const char *root, const ImgMap *hidden, gboolean by_content, FILE *out);

/* Writes what is new, changed or deleted since @listing, which is from img_changes_list(), with the
 * folders that lead there. A file's content follows its line, unless a hard link has had it. */
void img_changes_write(const char *root, const ImgMap *hidden, FILE *listing, FILE *out);
