#include "service/suspects.h"

#include "config/inputs.h"
#include "core/text.h"
#include "files/git.h"
#include "files/revision.h"
#include "spec/spec.h"

enum { SUSPECTS_LIMIT = 20 };

static gboolean lock_has_moved(const ImgMap *before, const ImgMap *after)
{
    img_map_each (after, input) {
        if (img_text_matches("base image|parent|image .*|locked packages of .*", input->key) &&
            !img_text_is(img_map_get(before, input->key), input->text))
            return TRUE;
    }
    return img_map_size(after) == 0; /* It was refused, perhaps for its lock. */
}

static void add_components(ImgList *paths, const ImgMap *inputs)
{
    img_map_each (inputs, input) {
        g_auto(GStrv) component = img_text_capture("component (.+?)(?:-r?[0-9].*)?", input->key);
        if (component)
            img_list_addf(paths, IMG_COMPONENTS_FOLDER "%s", component[0]);
    }
}

/* What its entry and those under it name, and their components. */
static void add_lineage(ImgList *paths, const ImgWorkspace *workspace, const char *name)
{
    g_autoptr(ImgSpec) own = img_spec_new(workspace, name);
    for (const ImgSpec *spec = own; spec; spec = spec->parent) {
        g_autoptr(GPtrArray) inputs = img_workspace_inputs_of(workspace, spec->name);
        img_foreach (const ImgInput *, input, inputs)
            img_list_add(paths, input->path);
        img_map_each (spec->versions, component)
            img_list_addf(paths, IMG_COMPONENTS_FOLDER "%s", component->key);
    }
}

/* All that the image reads, but the catalog. */
static ImgList *list_paths(const char *home, const char *name, const ImgJobImage *good,
                           const ImgJobImage *bad)
{
    ImgList *paths = img_list_new();
    for (const char *const *path = IMG_RECIPE_PATHS; *path; path++) {
        if (!img_text_is(*path, "images/components"))
            img_list_add(paths, *path);
    }
    add_components(paths, good->inputs);
    add_components(paths, bad->inputs);
    if (lock_has_moved(good->inputs, bad->inputs))
        img_list_add(paths, IMG_LOCK_PATH);
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(home, NULL, NULL);
    if (workspace)
        add_lineage(paths, workspace, name);
    else
        img_list_add(paths, ".");
    return paths;
}

/* What the catalog at @revision says of the image; NULL if it cannot be read. */
static char *read_excerpt(const char *home, const char *revision, const char *name)
{
    g_autoptr(ImgRevision) files = img_revision_open(home, revision, NULL);
    g_autoptr(ImgScratch) scratch = files ? img_scratch_new(NULL) : NULL;
    if (!scratch)
        return NULL;
    g_autofree char *path = g_build_filename(scratch->path, "catalog.yaml", NULL);
    g_autoptr(GHashTable) gaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    img_revision_export(files, IMG_CATALOG_PATH, IMG_EXPORT_SOURCES, path, gaps, NULL);
    g_autofree char *text = img_text_load(path, NULL), *installed = img_workspace_installed();
    g_autofree char *schema = g_build_filename(installed, IMG_CATALOG_SCHEMA, NULL);
    g_autoptr(ImgCatalog) catalog = text ? img_catalog_parse(text, path, schema, home, NULL) : NULL;
    return catalog ? img_catalog_excerpt(catalog, name) : NULL;
}

static gboolean changes_entry(const char *home, const ImgCommit *commit, const char *name)
{
    g_autofree char *parent = g_strconcat(commit->id, "^", NULL);
    g_autofree char *before = read_excerpt(home, parent, name);
    g_autofree char *after = read_excerpt(home, commit->id, name);
    return !img_text_is(before, after);
}

GPtrArray *img_suspects_find(const char *home, const char *name, const ImgJobImage *good,
                             const ImgJobImage *bad)
{
    const char *from = good->commit, *to = bad->commit;
    if (!from || !to)
        return NULL;
    g_autoptr(ImgList) paths = list_paths(home, name, good, bad);
    g_autoptr(GPtrArray) of_files = img_git_log(home, from, to, paths, NULL);
    g_autoptr(ImgMap) certain = img_map_new();
    img_foreach (const ImgCommit *, commit, of_files)
        img_map_set(certain, commit->id, "");

    img_list_add(paths, IMG_CATALOG_PATH);
    GPtrArray *commits = img_git_log(home, from, to, paths, NULL);
    guint kept = 0;
    for (guint i = img_count(commits); i-- > 0;) {
        const ImgCommit *commit = commits->pdata[i];
        if (kept < SUSPECTS_LIMIT &&
            (img_map_get(certain, commit->id) || changes_entry(home, commit, name)))
            kept++;
        else
            g_ptr_array_remove_index(commits, i);
    }
    return commits;
}
