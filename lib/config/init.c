#include "config/init.h"

#include "core/canonical.h"
#include "core/text.h"

/* One name a line, also as PyTorch's lists have them: in quotes, after a dash or "ci-image:". */
static ImgList *read_names(const char *file, GError **error)
{
    g_autofree char *text = img_text_load(file, error);
    if (!text)
        return NULL;
    g_autoptr(ImgMap) names = img_map_new();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (guint i = 0; lines[i]; i++) {
        g_auto(GStrv) parts = img_text_capture(
            "\\s*(?:- +)?[\"']?(?:ci-image:)?([\\w.-]*)[\"']?\\s*,?\\s*(?:#.*)?", lines[i]);
        if (!parts)
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "%s:%u: expected one name on the line, not '%.80s'", file, i + 1,
                                 g_strstrip(lines[i]));
        g_autofree char *name = img_catalog_fold(parts[0]);
        if (*name)
            img_map_set(names, name, "");
    }
    return img_map_keys(names);
}

static void append_place(GString *text, const char *lead, const char *key, const char *place)
{
    g_autofree char *quoted =
        img_text_matches("[\\w./:-]*\\w", place) ? g_strdup(place) : img_canonical("%s", place);
    g_string_append_printf(text, "%s%s: %s\n", lead, key, quoted);
}

/* Packages that are locked and not mirrored cannot be had for long, so it is both or neither. */
static char *write_catalog(const ImgList *names, const char *registry)
{
    const char *lead = registry ? "" : "# ";
    const char *place = img_text_or(registry, "registry.example.com/ci");
    g_autofree char *mirror = g_build_path("/", place, "mirror", NULL);
    GString *text =
        g_string_new("version: 1\n\n# Images are published as <registry>/<name>:<tag>.\n");
    append_place(text, lead, "registry", place);
    g_string_append_printf(
        text,
        "\n# `imgctl lock` fixes every package too, and `imgctl update` moves them on. "
        "Distributions\n"
        "# delete old packages, so copies of what is locked are kept in the mirror.\n"
        "%spin_packages: true\n",
        lead);
    append_place(text, lead, "mirror", mirror);
    g_string_append(
        text, "\n# Take no package that is younger, unless it is known to mend an advisory.\n"
              "cooldown: 3d\n"
              "\n# With OSV's advisories, each night proposes fixes, and no malicious package is "
              "built.\n# advisories: " IMG_PUBLIC_ADVISORIES "\n");
    g_string_append(text, "\n# Tokens whose meaning moves, and tokens that install nothing.\n"
                          "# aliases: {py3: py3.12}\n# labels: [asan]\n\nimages:\n");
    img_list_each (names, name)
        g_string_append_printf(text, "  - %s\n", name);
    return g_string_free(text, FALSE);
}

gboolean img_init_accept(const char *home, GError **error)
{
    g_autofree char *path = g_build_filename(home, IMG_CATALOG_PATH, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return img_fail(error, IMG_ERROR_INVALID, "%s exists already", path);
    return TRUE;
}

ImgWorkspace *img_init(const char *home, const ImgInitRequest *request, GError **error)
{
    g_autofree char *path = g_build_filename(home, IMG_CATALOG_PATH, NULL);
    g_autoptr(ImgList) names = NULL;
    if (request->names_file)
        names = read_names(request->names_file, error);
    else
        names = img_list_of(
            img_text_or(request->entry, "pytorch-linux-jammy-cuda12.8-cudnn9-py3.12-gcc11"));
    if (!names)
        return NULL;

    g_autofree char *text = write_catalog(names, request->registry);
    g_autoptr(ImgWorkspace) workspace = img_workspace_open_edited(home, text, error);
    if (!workspace || !img_disk_write(path, text, -1, error))
        return NULL;
    return g_steal_pointer(&workspace);
}
