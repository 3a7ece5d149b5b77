#include "config/userfiles.h"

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

gboolean img_workspace_path_is_inside(const char *path)
{
    return !img_text_matches("/.*|(.*/)?\\.\\.(/.*)?", path);
}

char *img_workspace_locate(const char *folder, const char *written, GError **error)
{
    g_autofree char *joined = g_build_filename("/workspace", folder, written, NULL);
    g_autofree char *whole = g_canonicalize_filename(joined, NULL);
    g_auto(GStrv) inner = img_text_capture("/workspace(?:/(.*))?", whole);
    if (*written == '/' || !inner)
        return img_fail_null(error, IMG_ERROR_INVALID, "'%s' leads out of the workspace", written);
    return g_strdup(img_text_or(inner[0], "."));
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
    if (!img_workspace_path_is_inside(path))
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
