#include "config/component.h"

#include "config/schema.h"
#include "config/shape.h"
#include "core/table.h"
#include "core/text.h"

static const char *const KINDS[] = {"step", "part", NULL};
static const char *const VERSION_NEEDS[] = {"", "optional", "required", NULL};

static const ImgField DOWNLOAD_FIELDS[] = {
    {IMG_FIELD(ImgDownload, version, TEXT)},
    {IMG_FIELD(ImgDownload, url, TEXT)},
    {IMG_FIELD(ImgDownload, sha256, TEXT)},
    {IMG_FIELD(ImgDownload, cuda, TEXT)},
    {IMG_FIELD(ImgDownload, arch, TEXT)},
    {IMG_FIELD(ImgDownload, is_own, FLAG)},
    {0},
};
static const ImgShape DOWNLOAD = {sizeof(ImgDownload), DOWNLOAD_FIELDS};

static const ImgField COMPONENT_FIELDS[] = {
    {IMG_FIELD(ImgComponent, name, TEXT)},
    {IMG_FIELD(ImgComponent, kind, CHOICE), .choices = KINDS},
    {IMG_FIELD(ImgComponent, order, NUMBER), "50"},
    {IMG_FIELD(ImgComponent, late, FLAG)},
    {IMG_FIELD(ImgComponent, owned, FLAG)},
    {IMG_FIELD(ImgComponent, always, FLAG)},
    {IMG_FIELD(ImgComponent, internal, FLAG)},
    {IMG_FIELD(ImgComponent, ldconfig, FLAG)},
    {IMG_FIELD(ImgComponent, token, TEXT)},
    {IMG_FIELD(ImgComponent, version, CHOICE), .choices = VERSION_NEEDS},
    {IMG_FIELD(ImgComponent, version_pattern, TEXT)},
    {IMG_FIELD(ImgComponent, default_version, TEXT)},
    {IMG_FIELD(ImgComponent, needs, LIST)},
    {IMG_FIELD(ImgComponent, uses, LIST)},
    {IMG_FIELD(ImgComponent, packages, MAP_OF_LISTS)},
    {IMG_FIELD(ImgComponent, packaged, MAP_OF_LISTS)},
    {IMG_FIELD(ImgComponent, paths, MAP_OF_LISTS)},
    {IMG_FIELD(ImgComponent, env, MAP)},
    {IMG_FIELD(ImgComponent, prefix, TEXT)},
    {IMG_FIELD(ImgComponent, wheel, TEXT)},
    {IMG_FIELD(ImgComponent, instead, MAP)},
    {IMG_FIELD(ImgComponent, fits, MAP)},
    {IMG_FIELD(ImgComponent, apt_only, FLAG)},
    {IMG_FIELD(ImgComponent, labels_first, TEXT)},
    {IMG_FIELD(ImgComponent, check_timeout, SECONDS), "5m"},
    {IMG_FIELD(ImgComponent, downloads, STRUCTS), .shape = &DOWNLOAD},
    {0},
};
static const ImgShape COMPONENT = {sizeof(ImgComponent), COMPONENT_FIELDS};

static void component_free(ImgComponent *component)
{
    img_shape_clear(&COMPONENT, component);
    g_clear_error(&component->downloads_fault);
    g_free(component);
}

/* NULL with no error if it has none. */
static json_t *read_downloads(const ImgFileSet *files, const char *path, GError **error)
{
    if (!img_fileset_get(files, path))
        return NULL;
    const char *text = img_fileset_text(files, path, error);
    if (!text)
        return NULL;
    g_autoptr(json_t) rows = img_table_parse(text, path, error);
    img_json_each (rows, row) {
        if (!img_json_text(row, "version") || !img_json_text(row, "url") ||
            !img_text_matches("[0-9a-f]{64}", img_json_text(row, "sha256")))
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "%s: row %zu needs a version, a url and a sha256 of 64 hex digits",
                                 path, row_index + 1);
    }
    return g_steal_pointer(&rows);
}

/* The workspace's rows, if it has a table of its own, and then the installed ones. */
static json_t *load_downloads(const ImgFileSet *files, const ImgFileSet *installed,
                              const char *name, GError **error)
{
    g_autofree char *path = g_strconcat(IMG_COMPONENTS_FOLDER, name, "/downloads.tsv", NULL);
    json_t *rows = read_downloads(files, path, error);
    const ImgFile *usual = img_fileset_get(installed, path);
    if (!rows || !usual || img_text_is(usual->blob, img_fileset_get(files, path)->blob))
        return rows;
    img_json_each (rows, row)
        img_json_set(row, "is_own", "true");
    g_autoptr(json_t) others = read_downloads(installed, path, NULL);
    json_array_extend(rows, others);
    return rows;
}

static ImgComponent *load_component(const ImgFileSet *files, const ImgFileSet *installed,
                                    const char *name, const json_t *rules, GError **error)
{
    if (!img_text_matches("[a-z][a-z0-9]*(-[a-z0-9]+)*", name))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             IMG_COMPONENTS_FOLDER
                             "%s: a component's name is lower-case letters, digits and '-'",
                             name);
    g_autofree char *path = g_strconcat(IMG_COMPONENTS_FOLDER, name, "/component.yaml", NULL);
    const char *text = img_fileset_text(files, path, error);
    if (!text)
        return NULL;
    g_autoptr(ImgYaml) yaml = img_yaml_parse(text, img_fileset_get(files, path)->origin, error);
    if (!yaml || !img_schema_check(rules, yaml, error))
        return NULL;
    json_t *written = img_yaml_root(yaml);
    GError *fault = NULL;
    img_json_set(written, "name", name);
    json_object_set_new(written, "downloads", load_downloads(files, installed, name, &fault));
    ImgComponent *component = img_shape_new(&COMPONENT, yaml, written);
    component->downloads_fault = fault;
    component->calls_installer = component->wheel != NULL;
    return component;
}

static void note_file(ImgComponent *component, const char *path, const ImgFile *file,
                      const ImgFile *installed)
{
    if (g_str_has_suffix(path, "/check.sh"))
        return;
    component->is_own |= !installed || !img_text_is(installed->blob, file->blob);
    if (g_str_has_suffix(path, "/install.sh"))
        component->has_own_script |= !installed || !img_text_is(installed->blob, file->blob);
    if (!img_text_matches(".*\\.(yaml|tsv|md)", path))
        component->calls_installer |=
            img_text_has("\\b(apt_install|apt-get|apt|dnf_install|dnf\\s+(-\\S+\\s+)*install|"
                         "conda_install|conda_pick|fetch|pip[0-9."
                         "]*\"?( +-\\S+)* +install)\\b",
                         file->text);
}

ImgMap *img_components_load(const ImgFileSet *files, const ImgFileSet *installed,
                            const char *schema, GError **error)
{
    g_autoptr(json_t) rules = img_schema_load(schema, error);
    if (!rules)
        return NULL;
    g_autoptr(ImgMap) components = img_map_new_of(component_free);
    g_autoptr(ImgList) paths = img_fileset_paths(files, IMG_COMPONENTS_FOLDER);
    img_list_each (paths, path) {
        g_auto(GStrv) name = img_text_capture(IMG_COMPONENTS_FOLDER "([^/]+)/.*", path);
        if (!name)
            continue;
        ImgComponent *component = img_map_find(components, name[0]);
        if (!component) {
            component = load_component(files, installed, name[0], rules, error);
            if (!component)
                return NULL;
            img_map_put(components, name[0], component);
        }
        note_file(component, path, img_fileset_get(files, path), img_fileset_get(installed, path));
    }
    return g_steal_pointer(&components);
}
