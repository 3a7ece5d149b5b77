/* `init`: a new workspace, perhaps from a list of names. */
#include "core/text.h"
#include "manage/manage.h"

/* One name a line, also as PyTorch's lists have them: in quotes, after a dash or "ci-image:". */
static json_t *read_names(const char *file, GError **error)
{
    g_autofree char *text = img_text_load(file, error);
    if (!text)
        return NULL;
    g_autoptr(json_t) names = json_object();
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
            json_object_set_new(names, name, json_true());
    }
    return img_json_keys(names);
}

static char *write_catalog(const json_t *names, const char *registry)
{
    GString *text =
        g_string_new("version: 1\n\n# Images are published as <registry>/<name>:<tag>.\n");
    g_autoptr(json_t) place = img_json_string(registry);
    g_autofree char *quoted = registry && !img_text_matches("[\\w./:-]*\\w", registry)
                                  ? img_json_dump(place)
                                  : g_strdup(registry);
    g_string_append_printf(text, "%sregistry: %s\n\n", registry ? "" : "# ",
                           img_text_or(quoted, "registry.example.com/ci"));
    g_string_append(text, "# Tokens whose meaning moves, and tokens that install nothing.\n"
                          "# aliases: {py3: py3.12}\n# labels: [asan]\n\nimages:\n");
    img_json_each (names, name)
        g_string_append_printf(text, "  - %s\n", json_string_value(name));
    return g_string_free(text, FALSE);
}

gboolean img_manage_init(const char *folder, const char *names_file, const char *registry,
                         json_t *result, GError **error)
{
    g_autofree char *home = g_canonicalize_filename(folder ? folder : ".", NULL);
    g_autofree char *path = g_build_filename(home, IMG_CATALOG_PATH, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return img_fail(error, IMG_ERROR_INVALID, "%s exists already", path);
    g_autoptr(json_t) names =
        names_file ? read_names(names_file, error)
                   : json_pack("[s]", "pytorch-linux-jammy-cuda12.8-cudnn9-py3.12-gcc11");
    g_autofree char *text = names ? write_catalog(names, registry) : NULL;
    g_autoptr(ImgWorkspace) workspace = text ? img_workspace_open_edited(home, text, error) : NULL;
    if (!workspace || !img_disk_write(path, text, -1, error))
        return FALSE;
    img_json_set(result, "catalog", path);
    json_t *images = img_json_ensure(result, "images", json_array);
    img_json_each (names, name) {
        g_autoptr(ImgSpec) spec = img_spec_new(workspace, json_string_value(name));
        json_array_append_new(images, img_spec_describe(spec));
    }
    return TRUE;
}
