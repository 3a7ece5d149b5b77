/* config/rewrite.h: changing one version throughout a catalog's text. Pure. */
#pragma once

#include "config/workspace.h"

typedef struct {
    gsize line;
    char *before, *after;
} ImgEdit;

void img_edit_free(ImgEdit *edit);

typedef struct {
    const char *field; /* A component, its token, or "os". */
    const char *from, *to;
    const ImgList *names; /* Only the entries of these images, and what names them; or NULL. */
} ImgVersionChange;

/* @text is the file as it is on disk, from which @workspace was read. Only the versions change:
 * comments, layout and line ends stay. A narrower version goes with its parent, so 11.1.1 becomes
 * 11.2 too. Adds each ImgEdit to @edits. */
char *img_rewrite_catalog(const ImgWorkspace *workspace, const char *text,
                          const ImgVersionChange *change, GPtrArray *edits, GError **error);

/* Borrowed: where in @text, a file as it is on disk, the @offset of an ImgPlace is. */
const char *img_rewrite_locate(const char *text, gsize offset);

/* Borrowed: the component whose version @field stands for, or "os"; NULL if there is none. */
const char *img_rewrite_component(const ImgWorkspace *workspace, const char *field);
