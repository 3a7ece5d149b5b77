#include "evidence/packagelist.h"

#include "core/text.h"

#define LIST "imgctl.packages"
#define SOURCES "imgctl.sources"

enum { SIZE_LIMIT = 64 << 10, HEAD_FIELDS = 3 };

/* What is the same as the package's is left empty. */
static void add_source(GString *sources, const ImgPackage *package, gsize position)
{
    if (!package->source)
        return;
    const char *name = img_text_is(package->source, package->name) ? "" : package->source;
    const char *version =
        img_text_is(package->source_version, package->version) ? "" : package->source_version;
    if (*name || *version)
        g_string_append_printf(sources, "%zu\t%s\t%s\n", position, name, version);
}

void img_package_list_write(const GPtrArray *packages, ImgMap *notes)
{
    g_autoptr(ImgMap) groups = img_map_new_of(img_array_free);
    img_foreach (ImgPackage *, package, packages) {
        g_autofree char *head = g_strjoin("\t", package->kind, package->place,
                                          img_text_or(package->platform, ""), NULL);
        g_ptr_array_add(img_map_array(groups, head), package);
    }
    /* A registry may drop an annotation that is empty. */
    g_autoptr(GString) text = g_string_new(NULL), sources = g_string_new("\n");
    gsize position = 0;
    img_map_each (groups, group) {
        g_string_append(text, group->key);
        img_foreach (const ImgPackage *, package, group->item) {
            g_string_append_printf(text, "\t%s\t%s", package->name, package->version);
            add_source(sources, package, position++);
        }
        g_string_append_c(text, '\n');
    }
    if (text->len + sources->len > SIZE_LIMIT)
        return;
    img_map_set(notes, LIST, text->str);
    img_map_set(notes, SOURCES, img_packages_lack_sources(packages) ? NULL : sources->str);
}

static void read_sources(const GPtrArray *packages, const char *text)
{
    img_foreach (ImgPackage *, package, packages)
        img_package_set_source(package, NULL, NULL);
    g_autoptr(ImgList) lines = img_list_split(text, "\n");
    img_list_each (lines, line) {
        g_auto(GStrv) fields = g_strsplit(line, "\t", -1);
        ImgPackage *package = img_at(packages, g_ascii_strtoull(line, NULL, 10));
        if (package && g_strv_length(fields) == 3)
            img_package_set_source(package, fields[1], fields[2]);
    }
}

GPtrArray *img_package_list_read(const ImgMap *notes)
{
    if (!img_map_get(notes, LIST))
        return NULL;
    GPtrArray *packages = img_packages_new();
    g_autoptr(ImgList) lines = img_list_split(img_map_get(notes, LIST), "\n");
    img_list_each (lines, line) {
        g_auto(GStrv) fields = g_strsplit(line, "\t", -1);
        guint count = g_strv_length(fields);
        for (guint i = HEAD_FIELDS; i + 1 < count; i += 2) {
            ImgPackage *package =
                img_packages_add(packages, fields[0], fields[i], fields[i + 1], fields[1]);
            package->platform = g_strdup(img_text_or(fields[2], NULL));
        }
    }
    if (img_map_get(notes, SOURCES))
        read_sources(packages, img_map_get(notes, SOURCES));
    return packages;
}
