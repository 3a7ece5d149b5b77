#include "service/snapshot.h"

/* Takes the inputs, and looks into the folders on the way to them. Recipes are left out here: they
 * are added as the workspace read them, with their links followed. */
static ImgFilterChoice choose(const char *path, void *inputs)
{
    if (img_workspace_is_own(path))
        return IMG_FILTER_LEAVE;
    g_autofree char *rooted = g_strconcat("/", path, "/", NULL);
    ImgFilterChoice choice = IMG_FILTER_LEAVE;
    img_json_each (inputs, each) {
        g_autofree char *clean = g_canonicalize_filename(json_string_value(each), "/"),
                        *input = g_build_path("/", clean, "/", NULL);
        if (g_str_has_prefix(rooted, input))
            return IMG_FILTER_TAKE;
        if (g_str_has_prefix(input, rooted))
            choice = IMG_FILTER_LOOK_INSIDE;
    }
    return choice;
}

ImgFileSet *img_snapshot_take(const ImgWorkspace *workspace, GError **error)
{
    static const char *const own[] = {IMG_CATALOG_PATH, IMG_LOCK_PATH};
    g_autoptr(json_t) inputs = img_workspace_inputs(workspace);
    g_autoptr(ImgFileSet) files = img_fileset_new();
    if (!img_fileset_add_folder(files, workspace->root, choose, inputs, error))
        return NULL;
    img_fileset_add_all(files, workspace->files);
    for (gsize i = 0; i < G_N_ELEMENTS(own); i++) {
        g_autofree char *origin = g_build_filename(workspace->root, own[i], NULL);
        if (g_file_test(origin, G_FILE_TEST_EXISTS) &&
            !img_fileset_add_sources(files, own[i], origin, error))
            return NULL;
    }
    return g_steal_pointer(&files);
}
