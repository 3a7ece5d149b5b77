/* config/rewrite.h: changing one version throughout a catalog's text. Pure. */
#pragma once

#include "config/workspace.h"

typedef struct {
    gsize line;
    char *before, *after;
} ImgEdit;

void img_edit_free(ImgEdit *edit);

/* @text is the file as it is on disk, from which @workspace was read. @field is a component, its
 * token, or "os". Only the versions change: comments, layout and line ends stay. A narrower version
 * goes with its parent, so 11.1.1 becomes 11.2 too. Adds each ImgEdit to @edits. */
char *img_rewrite_catalog(const ImgWorkspace *workspace, const char *text, const char *field,
                          const char *from, const char *to, GPtrArray *edits, GError **error);

/* Borrowed: the component whose version @field stands for, or "os"; NULL if there is none. */
const char *img_rewrite_component(const ImgWorkspace *workspace, const char *field);
