#include "config/leftovers.h"

#include "config/requested.h"
#include "config/userfiles.h"
#include "config/yaml.h"
#include "core/text.h"
#include "core/version.h"

/* What packages and indexes write before a version, where that is not only the component's name. */
static const char *const LEADS[][2] = {{"cuda", "cu|cuda|cudatoolkit|cuda-toolkit"},
                                       {"python", "cp|py|python"},
                                       {"gcc", "gcc|g\\+\\+|gxx"}};

static const char *lead_of(const char *component)
{
    for (gsize i = 0; i < G_N_ELEMENTS(LEADS); i++) {
        if (img_text_is(LEADS[i][0], component))
            return LEADS[i][1];
    }
    return component;
}

/* NULL if whatever suits @from suits @to. */
static GRegex *spellings_of(const char *component, const char *from, const char *to)
{
    g_autoptr(ImgList) spellings = img_list_new(), parts = img_list_split(from, ".");
    g_autofree char *lead = g_strdup_printf("(?:%s)(?:[-_]version)?[-_=: ]*", lead_of(component));
    g_autofree char *old_major = img_version_cut(from, 1), *new_major = img_version_cut(to, 1);
    g_autofree char *old_minor = img_version_cut(from, 2), *new_minor = img_version_cut(to, 2);
    const char *major = img_at(parts, 0), *minor = img_at(parts, 1);
    if (img_version_length(from) == 0) {
        img_list_addf(spellings, "(?<![a-z])\\Q%s\\E(?![a-z])", from);
    } else if (!img_text_is(old_major, new_major)) {
        const char *joined_minor = img_text_is(component, "cuda") ? "\\d?" : "";
        img_list_addf(spellings, "%s%s%s(?!\\d)", lead, major, joined_minor);
    }
    if (minor && !img_text_is(old_minor, new_minor))
        img_list_addf(spellings, "(?:(?<![\\d.])%s[._-]|%s%s)%s(?!\\d)", major, lead, major, minor);
    if (spellings->len == 0)
        return NULL;
    g_autofree char *pattern = img_list_join(spellings, "|");
    return g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
}

static void search_line(const GRegex *regex, const char *place, const char *line, ImgList *found)
{
    g_autofree char *bare = g_strstrip(img_text_remove("(^|\\s)#.*", line));
    if (!g_regex_match(regex, bare, 0, NULL))
        return;
    g_autofree char *shown = img_text_remove("(?<=://)[^/@\\s]*@", bare);
    g_autofree char *leftover = g_strconcat(place, ": ", shown, NULL);
    img_list_add_once(found, leftover);
}

/* A mapping's key may be what tells whose version its value is, as in CUDA_VERSION: 12. */
static void search_value(const GRegex *regex, const char *field, const char *key,
                         const json_t *value, ImgList *found)
{
    g_autoptr(ImgList) lines = img_list_split(json_string_value(value), "\n");
    img_list_each (lines, line) {
        g_autofree char *whole = key ? g_strconcat(key, ": ", line, NULL) : g_strdup(line);
        search_line(regex, field, whole, found);
    }
    img_json_each (value, item)
        search_value(regex, field, NULL, item, found);
    img_json_each_member (value, inner, member)
        search_value(regex, field, inner, member, found);
}

static void search_file(const GRegex *regex, const ImgWorkspace *workspace, const char *path,
                        ImgList *found)
{
    g_autofree char *text = img_workspace_load_text(workspace, path, NULL);
    g_auto(GStrv) lines = g_strsplit(img_text_or(text, ""), "\n", -1);
    for (guint i = 0; lines[i]; i++) {
        g_autofree char *place = g_strdup_printf("%s:%u", path, i + 1);
        search_line(regex, place, lines[i], found);
    }
}

static gboolean is_of(const ImgProject *project, const char *path)
{
    return project && img_text_is(project->path, path) && project->format->renewal;
}

ImgList *img_leftovers_find(const ImgWorkspace *workspace, const char *name, const char *component,
                            const char *from, const char *to)
{
    ImgList *found = img_list_new();
    g_autoptr(GRegex) regex = spellings_of(component, from, to);
    if (!regex)
        return found;
    const ImgCatalog *catalog = workspace->catalog;
    img_json_each_member (img_json_get(img_yaml_root(catalog->yaml), "defaults"), field, value)
        search_value(regex, field, NULL, value, found);
    img_json_each_member (img_map_find(catalog->entries, name), field, value)
        search_value(regex, field, NULL, value, found);

    g_autoptr(ImgEntry) entry = img_entry_new(catalog, name);
    g_auto(ImgRequested) requested = {0};
    img_requested_read(workspace, entry, &requested, NULL);
    /* A project's lock is held against the name when it is locked, and has versions of all kinds.
     */
    img_list_each (requested.paths, path) {
        if (!is_of(requested.for_conda, path) && !is_of(requested.for_pip, path))
            search_file(regex, workspace, path, found);
    }
    if (entry->dockerfile)
        search_file(regex, workspace, entry->dockerfile, found);
    return found;
}
