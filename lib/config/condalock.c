#include "config/condalock.h"

#include "config/userfiles.h"
#include "config/yaml.h"
#include "core/pep440.h"
#include "core/text.h"

typedef struct {
    ImgProject *project;
    ImgList *categories;
    ImgMap *of_pip; /* Each package's name -> its version. */
    ImgList *wanted;
} Reader;

static char *list_pip(const Reader *reader, const json_t *packages)
{
    GString *listed = g_string_new(NULL);
    img_json_each (packages, package) {
        const char *category = img_text_or(img_json_text(package, "category"), "main");
        if (!img_json_is(package, "manager", "pip") || !img_list_has(reader->categories, category))
            continue;
        g_autofree char *name =
            img_text_fold_name(img_text_or(img_json_text(package, "name"), "-"));
        const char *version = img_text_or(img_json_text(package, "version"), "0");
        img_map_set(reader->of_pip, name, version);
        g_string_append_printf(listed, "%s\t%s\t%s\t%s\t%s\n",
                               img_text_or(img_json_text(package, "platform"), "-"), name, version,
                               img_text_or(img_json_text(package, "hash", "sha256"), "-"),
                               img_text_or(img_json_text(package, "url"), "-"));
    }
    return g_string_free(listed, FALSE);
}

/* micromamba would run pip for the others, though it is told only to download. */
static char *keep_conda(const json_t *root)
{
    g_autoptr(json_t) lock = json_copy((json_t *)root);
    json_t *kept = json_array();
    img_json_each (json_object_get(root, "package"), package) {
        if (!img_json_is(package, "manager", "pip"))
            json_array_append(kept, package);
    }
    json_object_set_new(lock, "package", kept);
    return img_json_pretty(lock);
}

/* conda-lock lets one of conda's packages stand for one of pip's. So a name that
 * is anywhere in the @lock will do. */
static gboolean hold_pip(const Reader *reader, const char *line, const char *lock, const char *path,
                         GError **error)
{
    g_auto(GStrv) parts = img_text_capture("([\\w.-]+)(?:\\[.*])? *([<>=!~][^;@]*)?", line);
    g_autofree char *name = parts ? img_text_fold_name(parts[0]) : NULL;
    const char *version = img_map_get(reader->of_pip, name);
    g_autofree char *named = name ? g_strconcat("name: ", name, "\n", NULL) : NULL;
    if (!name || (version ? img_pep440_meets(version, parts[1]) : strstr(lock, named) != NULL))
        return TRUE;
    return img_fail(error, IMG_ERROR_INVALID,
                    "%s is stale: it does not have the %s that %s asks for; run 'conda-lock lock'",
                    reader->project->path, line, path);
}

/* A line with a selector, such as `# [osx]`, may be for another platform. */
static gboolean read_source(const Reader *reader, const char *text, const char *lock,
                            const char *path, GError **error)
{
    g_autofree char *plain = img_text_remove("(?m)^[^\\n#]*# *\\[[^\\n]*", text);
    g_autoptr(ImgYaml) yaml = img_yaml_parse(plain, path, error);
    if (!yaml)
        return FALSE;
    const json_t *root = img_yaml_root(yaml);
    if (!img_list_has(reader->categories, img_text_or(img_json_text(root, "category"), "main")))
        return TRUE;
    img_json_each (json_object_get(root, "dependencies"), item) {
        img_list_add(reader->wanted, json_string_value(item));
        img_json_each (json_object_get(item, "pip"), line) {
            if (!hold_pip(reader, json_string_value(line), lock, path, error))
                return FALSE;
        }
    }
    return TRUE;
}

static gboolean read_sources(const Reader *reader, const ImgWorkspace *workspace,
                             const json_t *sources, const char *lock, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(reader->project->path);
    img_json_each (sources, source) {
        const char *written = json_string_value(source);
        g_autofree char *path = img_text_matches(".*\\.ya?ml", written)
                                    ? img_workspace_locate(folder, written, NULL)
                                    : NULL;
        g_autofree char *text = path ? img_workspace_load_text(workspace, path, NULL) : NULL;
        if (text && !read_source(reader, text, lock, path, error))
            return FALSE;
        img_list_add_once(reader->project->paths, text ? path : NULL);
    }
    return TRUE;
}

gboolean img_conda_lock_read(const ImgWorkspace *workspace, ImgProject *project, const char *text,
                             const char *category, ImgList *meaning, GError **error)
{
    g_autoptr(ImgYaml) yaml = img_yaml_parse(text, project->path, error);
    if (!yaml)
        return FALSE;
    const json_t *root = img_yaml_root(yaml);
    g_autoptr(ImgList) categories = img_list_of("main", category), wanted = img_list_new();
    g_autoptr(ImgMap) of_pip = img_map_new();
    Reader reader = {project, categories, of_pip, wanted};
    g_autofree char *listed = list_pip(&reader, json_object_get(root, "package"));
    if (!read_sources(&reader, workspace, img_json_get(root, "metadata", "sources"), text, error))
        return FALSE;
    g_autofree char *lines = img_list_to_lines(wanted);
    g_autofree char *of_conda = keep_conda(root);
    img_fileset_add_text(project->files, ".imgctl-conda-lock.yml", of_conda);
    img_fileset_add_text(project->files, ".imgctl-listed.tsv", listed);
    img_fileset_add_text(project->files, ".imgctl-wanted.txt", lines);
    img_list_add(meaning, lines);
    img_list_extend(project->named, wanted);
    project->has_pip = *listed != '\0';
    return TRUE;
}
