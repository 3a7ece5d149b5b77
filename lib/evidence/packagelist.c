#include "evidence/packagelist.h"

#include "core/map.h"
#include "core/text.h"

enum { SIZE_LIMIT = 64 << 10, HEAD_FIELDS = 3 };

char *img_package_list_write(const GPtrArray *packages)
{
    g_autoptr(ImgMap) groups = img_map_new_of(img_array_free);
    img_foreach (const ImgPackage *, package, packages) {
        g_autofree char *head = g_strjoin("\t", package->kind, package->place,
                                          img_text_or(package->platform, ""), NULL);
        img_list_addf(img_map_list(groups, head), "%s\t%s", package->name, package->version);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    img_map_each (groups, group) {
        g_autofree char *members = img_list_join(group->item, "\t");
        g_string_append_printf(text, "%s\t%s\n", group->key, members);
    }
    return text->len <= SIZE_LIMIT ? g_strdup(text->str) : NULL;
}

GPtrArray *img_package_list_read(const char *text)
{
    GPtrArray *packages = img_packages_new();
    g_autoptr(ImgList) lines = img_list_split(text, "\n");
    img_list_each (lines, line) {
        g_auto(GStrv) fields = g_strsplit(line, "\t", -1);
        guint count = g_strv_length(fields);
        for (guint i = HEAD_FIELDS; i + 1 < count; i += 2) {
            ImgPackage *package =
                img_packages_add(packages, fields[0], fields[i], fields[i + 1], fields[1]);
            package->platform = g_strdup(img_text_or(fields[2], NULL));
        }
    }
    return packages;
}
