/* probe/roles.h: which libraries make up CUDA, from images/checks/libraries.tsv. */
#pragma once

#include "probe/paths.h"

typedef enum {
    IMG_ROLE_NONE,
    IMG_ROLE_DRIVER,  /* The host brings it. */
    IMG_ROLE_TOOLKIT, /* Part of every whole CUDA, and opened by name by frameworks. */
    IMG_ROLE_ADDON,   /* Opened by name by frameworks, but installed apart from the toolkit. */
    IMG_ROLE_EXTRA,   /* NVIDIA's, and needed only by what links it. */
} ImgRole;

/* Whether frameworks open libraries of @role by name. */
static inline gboolean img_roles_is_core(ImgRole role)
{
    return role == IMG_ROLE_TOOLKIT || role == IMG_ROLE_ADDON;
}

typedef struct json_t ImgRoles; /* The table's rows. */

/* @table is the file's text. */
ImgRoles *img_roles_parse(const char *table, GError **error);

/* @path may be a library's path or its name. */
ImgRole img_roles_find(const ImgRoles *roles, const char *path);

/* What the table says of the library @path under @column; or NULL. */
const char *img_roles_cell(const ImgRoles *roles, const char *path, const char *column);

/* What comes between "lib" and ".so" in a library's name, without a wheel's hash; or NULL. */
const char *img_library_stem(const char *path);
