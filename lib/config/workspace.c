#include "config/workspace.h"

#include "config/inputs.h"
#include "config/overlay.h"
#include "config/schema.h"
#include "config/yaml.h"
#include "core/canonical.h"
#include "core/text.h"
#include "files/git.h"
#include "files/revision.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { HASH_LENGTH = 16 };

static gboolean has_file(const char *folder, const char *path)
{
    g_autofree char *whole = g_build_filename(folder, path, NULL);
    return g_file_test(whole, G_FILE_TEST_EXISTS);
}

char *img_workspace_installed(void)
{
    if (img_text_or(g_getenv("IMGCTL_DATA"), NULL))
        return g_strdup(g_getenv("IMGCTL_DATA"));
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *beside = g_canonicalize_filename("../../share/imgctl", program);
    return g_strdup(has_file(beside, "Dockerfile.base") ? beside : IMG_DATA_DIR);
}

gboolean img_workspace_find(const char *folder, char **home, GError **error)
{
    g_autofree char *here = realpath(folder ? folder : ".", NULL);
    if (!here)
        return img_disk_fail(error, "enter", folder ? folder : "the current folder");
    while (!folder && !has_file(here, IMG_CATALOG_PATH) && !img_text_is(here, "/")) {
        char *parent = g_path_get_dirname(here);
        g_free(here);
        here = parent;
    }
    *home = has_file(here, IMG_CATALOG_PATH) ? g_steal_pointer(&here) : NULL;
    if (folder && !*home)
        return img_fail(error, IMG_ERROR_INVALID,
                        "%s has no " IMG_CATALOG_PATH "; make one with 'imgctl -C %s init'", folder,
                        folder);
    return TRUE;
}

/* Only our own files: users keep other things under images/ too, such as build contexts. */
static gboolean add_sources(ImgFileSet *files, const char *folder, GError **error)
{
    for (const char *const *path = IMG_RECIPE_PATHS; *path; path++) {
        g_autofree char *origin = g_build_filename(folder, *path, NULL);
        if (has_file(folder, *path) && !img_fileset_add_sources(files, *path, origin, error))
            return FALSE;
    }
    return TRUE;
}

static char *read_catalog(const char *path, const char *shown, GError **error)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > IMG_YAML_SIZE_LIMIT)
        return img_fail_null(error, IMG_ERROR_INVALID, "%s is past the limit of 4 MiB", shown);
    return img_text_load(path, error);
}

static ImgCatalog *load_catalog(const ImgWorkspace *workspace, const char *installed,
                                const char *edited, GError **error)
{
    g_autofree char *path = g_build_filename(workspace->root, IMG_CATALOG_PATH, NULL);
    g_autofree char *shown =
        g_build_filename(img_text_or(workspace->home, installed), IMG_CATALOG_PATH, NULL);
    g_autofree char *schema = g_build_filename(installed, IMG_CATALOG_SCHEMA, NULL);
    if (!img_schema_is_there(schema, error))
        return NULL;
    g_autofree char *text = NULL;
    if (edited)
        text = img_text_clean(edited, strlen(edited));
    else
        text = read_catalog(path, shown, error);
    if (!text)
        return NULL;
    g_autoptr(ImgCatalog) catalog = img_catalog_parse(text, shown, schema, workspace->home, error);
    /* A file that was cut short would put the defaults in place of the user's bases and lock. */
    if (catalog && !edited && !img_yaml_place(catalog->yaml, img_yaml_root(catalog->yaml)))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "%s is empty; restore it, or delete it and run 'imgctl init'", shown);
    return g_steal_pointer(&catalog);
}

static const char *user_recipe_id(const ImgFileSet *files)
{
    const ImgFile *file = img_fileset_get(files, IMG_COMPONENTS_FOLDER "user/install.sh");
    return file ? file->blob : NULL;
}

static ImgWorkspace *open_workspace(const char *home, const char *copy, const char *edited,
                                    GError **error)
{
    g_autofree char *installed = img_workspace_installed();
    g_autoptr(ImgWorkspace) workspace =
        img_new(ImgWorkspace, .home = g_strdup(home), .copy = g_strdup(copy));
    if (copy)
        workspace->root = g_build_filename(copy, IMG_COPY_OWN, NULL);
    else
        workspace->root = g_strdup(img_text_or(home, installed));
    workspace->commit = home ? img_git_head(home) : NULL;
    workspace->files = img_fileset_new();
    workspace->catalog = load_catalog(workspace, installed, edited, error);
    if (!workspace->catalog || !add_sources(workspace->files, installed, error))
        return NULL;
    workspace->settings = workspace->catalog->settings;
    g_autoptr(ImgFileSet) usual = img_fileset_new();
    img_fileset_add_all(usual, workspace->files);
    g_autoptr(ImgMap) ids = img_fileset_ids(usual);
    workspace->installed_hash = img_canonical_hash(HASH_LENGTH, "%m", ids);
    workspace->own_files = img_fileset_new();
    if (home && !add_sources(workspace->own_files, workspace->root, error))
        return NULL;
    img_fileset_add_all(workspace->files, workspace->own_files);
    if (!img_overlay_tables(workspace->files, usual, error))
        return NULL;
    workspace->own_user = g_strcmp0(user_recipe_id(usual), user_recipe_id(workspace->files)) != 0;
    g_autofree char *schema = g_build_filename(installed, "images/component.schema.json", NULL);
    workspace->components = img_components_load(workspace->files, usual, schema, error);
    if (!workspace->components)
        return NULL;
    workspace->tables = img_tables_load(workspace->files, error);
    if (!workspace->tables)
        return NULL;
    return g_steal_pointer(&workspace);
}

ImgWorkspace *img_workspace_open(const char *home, const char *copy, GError **error)
{
    return open_workspace(home, copy, NULL, error);
}

ImgWorkspace *img_workspace_open_edited(const char *home, const char *catalog_text, GError **error)
{
    return open_workspace(home, NULL, catalog_text, error);
}

/* Every image may depend on these, so a gap in them is a failure. */
static gboolean export_own(ImgRevision *revision, const char *copy, GHashTable *gaps,
                           GError **error)
{
    g_autoptr(ImgList) paths = img_workspace_all_paths(NULL);
    img_list_add(paths, IMG_LOCK_PATH);
    img_list_each (paths, path) {
        g_autofree char *target = g_build_filename(copy, IMG_COPY_OWN, path, NULL);
        if (!img_revision_export(revision, path, IMG_EXPORT_SOURCES, target, gaps, error))
            return FALSE;
    }
    g_autoptr(GList) reasons = g_hash_table_get_values(gaps);
    if (reasons)
        return img_fail(error, IMG_ERROR_NOT_REPRODUCIBLE, "its recipes cannot be reproduced: %s",
                        (const char *)reasons->data);
    return TRUE;
}

/* A requirements file may name others, so the inputs are known only once they are all there. */
static gboolean export_inputs(ImgRevision *revision, const ImgWorkspace *workspace, GError **error)
{
    g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint before = 0;
    do {
        before = g_hash_table_size(done);
        g_autoptr(GPtrArray) inputs = img_workspace_inputs(workspace);
        img_foreach (const ImgInput *, input, inputs) {
            const char *path = input->path;
            g_autofree char *place = img_inputs_place(path, img_revision_is_linked(revision, path));
            g_autofree char *target = g_build_filename(workspace->copy, place, NULL);
            if (g_hash_table_add(done, g_strdup(place)) &&
                !img_revision_export(revision, path, IMG_EXPORT_AS_IT_IS, target, workspace->gaps,
                                     error))
                return FALSE;
        }
    } while (g_hash_table_size(done) > before);
    return TRUE;
}

static ImgWorkspace *export_workspace(const char *home, ImgRevision *revision, GError **error)
{
    g_autoptr(ImgScratch) scratch = img_scratch_new(error);
    g_autoptr(GHashTable) gaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!scratch || !export_own(revision, scratch->path, gaps, error))
        return NULL;
    if (!has_file(scratch->path, IMG_COPY_OWN "/" IMG_CATALOG_PATH))
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "it has no " IMG_CATALOG_PATH);
    g_autoptr(ImgWorkspace) workspace = open_workspace(home, scratch->path, NULL, error);
    if (!workspace)
        return NULL;
    workspace->scratch = g_steal_pointer(&scratch);
    workspace->gaps = g_steal_pointer(&gaps);
    g_free(workspace->commit);
    workspace->commit = img_revision_commit(revision);
    if (!export_inputs(revision, workspace, error))
        return NULL;
    return g_steal_pointer(&workspace);
}

ImgWorkspace *img_workspace_open_revision(const char *home, const char *name, GError **error)
{
    if (!home)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "there is no workspace here to look up '%s' in", name);
    g_autoptr(ImgRevision) revision = img_revision_open(home, name, error);
    if (!revision)
        return NULL;
    ImgWorkspace *workspace = export_workspace(home, revision, error);
    if (!workspace)
        g_prefix_error(error, "at %s: ", name);
    return workspace;
}

void img_workspace_free(ImgWorkspace *workspace)
{
    if (!workspace)
        return;
    img_fileset_free(workspace->files);
    img_fileset_free(workspace->own_files);
    g_free(workspace->installed_hash);
    img_catalog_free(workspace->catalog);
    img_map_free(workspace->components);
    img_tables_free(workspace->tables);
    img_scratch_free(workspace->scratch);
    g_free(workspace->home);
    g_clear_pointer(&workspace->gaps, g_hash_table_unref);
    g_free(workspace->copy);
    g_free(workspace->root);
    g_free(workspace->commit);
    g_free(workspace);
}
