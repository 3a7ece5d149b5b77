/* config/rewrite.h: changing one version throughout a catalog's text. Pure. */
#pragma once

#include "config/workspace.h"

/* @text is the file as it is on disk, from which @workspace was read. @field is a component, its
 * token, or "os". Only the versions change: comments, layout and line ends stay. A narrower version
 * goes with its parent, so 11.1.1 becomes 11.2 too. Adds {line, before, after} to @edits. */
char *img_rewrite_catalog(const ImgWorkspace *workspace, const char *text, const char *field,
                          const char *from, const char *to, json_t *edits, GError **error);
