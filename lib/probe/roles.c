#include "probe/roles.h"

#include "core/table.h"

#include <fnmatch.h>

static const char *const NAMES[] = {[IMG_ROLE_DRIVER] = "driver",
                                    [IMG_ROLE_TOOLKIT] = "toolkit",
                                    [IMG_ROLE_ADDON] = "addon",
                                    [IMG_ROLE_EXTRA] = "extra"};

ImgRoles *img_roles_parse(const char *table, GError **error)
{
    return img_table_parse(table, "images/checks/libraries.tsv", error);
}

const char *img_library_stem(const char *path)
{
    return img_group("(?:.*/)?lib([^/]+?)(?:[-.][0-9a-f]{8})?\\.so(?:\\.[^/]*)?", path, 0);
}

const char *img_roles_cell(const ImgRoles *roles, const char *path, const char *column)
{
    const char *stem = img_library_stem(path);
    img_json_each (stem ? roles : NULL, row) {
        if (fnmatch(img_text_or(img_json_text(row, "library"), ""), stem, 0) == 0)
            return g_intern_string(img_json_text(row, column));
    }
    return NULL;
}

ImgRole img_roles_find(const ImgRoles *roles, const char *path)
{
    const char *name = img_roles_cell(roles, path, "role");
    for (gsize role = 0; name && role < G_N_ELEMENTS(NAMES); role++) {
        if (img_text_is(name, NAMES[role]))
            return role;
    }
    return IMG_ROLE_NONE;
}
