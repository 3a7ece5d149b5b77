#include "config/inputs.h"

#include "config/requested.h"
#include "core/digest.h"
#include "core/text.h"

#include <errno.h>

const char *const IMG_RECIPE_PATHS[] = {
    "Dockerfile.base", "images/components", "images/runtime",  "images/checks",      "images/smoke",
    "images/os.tsv",   "images/cuda.tsv",   "images/gpus.tsv", "images/toolkit.tsv", NULL};

/* Whether @path, in a workspace, is git's or one of ours: the catalog, the lock or a recipe. */
static gboolean is_own(const char *path)
{
    static const char *const others[] = {".git", ".imgd", IMG_CATALOG_PATH, IMG_LOCK_PATH, NULL};
    return g_strv_contains(IMG_RECIPE_PATHS, path) || g_strv_contains(others, path);
}

char *img_inputs_place(const char *path, gboolean is_linked)
{
    g_autofree char *rooted = g_canonicalize_filename(path, "/");
    if (!is_linked)
        return g_strconcat(IMG_COPY_FILES, rooted[1] ? rooted : "", NULL);
    g_autofree char *digest = img_digest_of(rooted, strlen(rooted));
    return g_strconcat("linked/", img_digest_hex(digest), NULL);
}

static gboolean stays_inside(const char *path)
{
    return !img_text_matches("/.*|(.*/)?\\.\\.(/.*)?", path);
}

static void input_free(gpointer data)
{
    ImgInput *input = data;
    g_free(input->path);
    g_free(input->dockerfile);
    g_free(input);
}

static void add_input(GPtrArray *inputs, GHashTable *seen, const char *path, const char *dockerfile)
{
    if (!path || !stays_inside(path) ||
        !g_hash_table_add(seen, g_strjoin("\n", path, dockerfile, NULL)))
        return;
    ImgInput *input = g_new(ImgInput, 1);
    *input = (ImgInput){g_strdup(path), g_strdup(dockerfile)};
    g_ptr_array_add(inputs, input);
}

static void add_entry_inputs(GPtrArray *inputs, GHashTable *seen, const ImgWorkspace *workspace,
                             const char *name)
{
    g_autoptr(ImgEntry) entry = img_entry_new(workspace->catalog, name);
    if (img_text_or(entry->dockerfile, NULL)) {
        g_autofree char *context = img_entry_context(entry);
        g_autofree char *own_ignore = g_strconcat(entry->dockerfile, ".dockerignore", NULL);
        g_autofree char *ignore = g_build_filename(context, ".dockerignore", NULL);
        add_input(inputs, seen, entry->dockerfile, NULL);
        add_input(inputs, seen, own_ignore, NULL);
        add_input(inputs, seen, ignore, NULL);
        add_input(inputs, seen, context, entry->dockerfile);
    }
    img_foreach (const ImgOwnCheck *, check, entry->checks) {
        add_input(inputs, seen, check->script, NULL);
        add_input(inputs, seen, check->files, NULL);
    }
    img_map_each (entry->files, file)
        add_input(inputs, seen, file->text, NULL);
    /* What cannot be read is refused when the image is planned. */
    g_auto(ImgRequested) requested = {0};
    img_requested_read(workspace, entry, &requested, NULL);
    img_list_each (requested.paths, path)
        add_input(inputs, seen, path, NULL);
}

GPtrArray *img_workspace_inputs(const ImgWorkspace *workspace)
{
    GPtrArray *inputs = g_ptr_array_new_with_free_func(input_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_entry_inputs(inputs, seen, workspace, NULL);
    img_list_each (workspace->catalog->names, name)
        add_entry_inputs(inputs, seen, workspace, name);
    return inputs;
}

GPtrArray *img_workspace_inputs_of(const ImgWorkspace *workspace, const char *name)
{
    GPtrArray *inputs = g_ptr_array_new_with_free_func(input_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_entry_inputs(inputs, seen, workspace, name);
    return inputs;
}

ImgList *img_workspace_all_paths(const ImgWorkspace *workspace)
{
    ImgList *paths = img_list_of(IMG_CATALOG_PATH);
    for (const char *const *path = IMG_RECIPE_PATHS; *path; path++)
        img_list_add(paths, *path);
    g_autoptr(GPtrArray) inputs = workspace ? img_workspace_inputs(workspace) : g_ptr_array_new();
    img_foreach (const ImgInput *, input, inputs)
        img_list_add(paths, input->path);
    return paths;
}

static const char *find_gap(const ImgWorkspace *workspace, const char *place)
{
    return workspace->gaps ? g_hash_table_lookup(workspace->gaps, place) : NULL;
}

static gboolean fail_at_gap(const ImgWorkspace *workspace, const char *why, GError **error)
{
    return img_fail(error, IMG_ERROR_NOT_REPRODUCIBLE,
                    "the revision %.12s cannot be reproduced: %s", workspace->commit, why);
}

char *img_workspace_path(const ImgWorkspace *workspace, const char *path, GError **error)
{
    if (!stays_inside(path))
        return img_fail_null(
            error, IMG_ERROR_INVALID,
            "'%s' leads out of the workspace; give a path under the folder that holds images/",
            path);
    if (!workspace->copy)
        return g_canonicalize_filename(path, workspace->root);
    g_autofree char *linked = img_inputs_place(path, TRUE), *plain = img_inputs_place(path, FALSE);
    g_autofree char *place = g_build_filename(workspace->copy, linked, NULL);
    if (!find_gap(workspace, place) && !g_file_test(place, G_FILE_TEST_EXISTS)) {
        g_free(place);
        place = g_build_filename(workspace->copy, plain, NULL);
    }
    if (find_gap(workspace, place)) {
        fail_at_gap(workspace, find_gap(workspace, place), error);
        return NULL;
    }
    return g_steal_pointer(&place);
}

typedef struct {
    const ImgWorkspace *workspace;
    const char *rooted, *folder; /* Its path in the workspace, from "/"; and where it is now. */
    ImgFileFilter filter;
    void *data;
    const char *gap; /* Why something that was chosen is not there. */
} UsersFolder;

static ImgFilterChoice choose_users_file(const char *path, void *data)
{
    UsersFolder *users = data;
    g_autofree char *rooted = g_canonicalize_filename(path, users->rooted);
    g_autofree char *place = g_build_filename(users->folder, path, NULL);
    if (is_own(rooted + 1) || img_text_is(path, ".git"))
        return IMG_FILTER_LEAVE;
    if (g_str_has_suffix(path, "/.git") && !g_file_test(place, G_FILE_TEST_IS_DIR))
        return IMG_FILTER_LEAVE;
    ImgFilterChoice choice = users->filter ? users->filter(path, users->data) : IMG_FILTER_TAKE;
    const char *gap = choice == IMG_FILTER_LEAVE ? NULL : find_gap(users->workspace, place);
    if (gap && (choice == IMG_FILTER_TAKE || g_file_test(place, G_FILE_TEST_IS_DIR)))
        users->gap = gap;
    return choice;
}

gboolean img_workspace_add_folder(const ImgWorkspace *workspace, ImgFileSet *set, const char *path,
                                  ImgFileFilter filter, void *data, GError **error)
{
    g_autofree char *folder = img_workspace_path(workspace, path, error);
    g_autofree char *rooted = g_canonicalize_filename(path, "/");
    UsersFolder users = {workspace, rooted, folder, filter, data, NULL};
    if (!folder || !img_fileset_add_folder(set, folder, choose_users_file, &users, error))
        return FALSE;
    if (users.gap)
        return fail_at_gap(workspace, users.gap, error);
    return TRUE;
}

gboolean img_workspace_add_path(const ImgWorkspace *workspace, ImgFileSet *set, const char *path,
                                const char *written, GError **error)
{
    g_autofree char *origin = img_workspace_path(workspace, written, error);
    if (!origin)
        return FALSE;
    g_autofree char *real = realpath(origin, NULL);
    if (!real)
        return img_fail(error, IMG_ERROR_INVALID, "cannot read %s: %s", written, g_strerror(errno));
    if (!img_fileset_add_path(set, path, real, error))
        return FALSE;
    if (!g_file_test(real, G_FILE_TEST_IS_DIR))
        return TRUE;
    g_autoptr(ImgFileSet) inner = img_fileset_new();
    if (!img_workspace_add_folder(workspace, inner, written, NULL, NULL, error))
        return FALSE;
    img_fileset_add_under(set, path, inner);
    return TRUE;
}

char *img_workspace_load_text(const ImgWorkspace *workspace, const char *written, GError **error)
{
    g_autofree char *path = img_workspace_path(workspace, written, error);
    if (!path)
        return NULL;
    return img_text_load(path, error);
}
