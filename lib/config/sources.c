#include "config/sources.h"

#include "config/userfiles.h"
#include "core/canonical.h"
#include "core/text.h"

#define LEFT_BEHIND                                                                                \
    "build|dist|venv|(.*/)?(\\.(git|venv|pixi|tox|nox|eggs|\\w+_cache)|__pycache__|[^/"            \
    "]+\\.egg-info)"
#define TELLS_OF_PACKAGE                                                                           \
    "(.*/)?(pyproject\\.toml|setup\\.(py|cfg)|requirements[^/]*\\.(txt|in))|.*\\.(tar\\.gz|zip)"

static ImgFilterChoice choose(const char *path, G_GNUC_UNUSED void *data)
{
    return img_text_matches(LEFT_BEHIND, path) ? IMG_FILTER_LEAVE : IMG_FILTER_TAKE;
}

gboolean img_sources_add(const ImgWorkspace *workspace, ImgFileSet *sources, const char *path,
                         GError **error)
{
    g_autofree char *place = img_workspace_path(workspace, path, error);
    if (!place)
        return FALSE;
    if (!g_file_test(place, G_FILE_TEST_IS_DIR))
        return img_workspace_add_path(workspace, sources, path, path, error);
    g_autoptr(ImgFileSet) inner = img_fileset_new();
    if (!img_workspace_add_folder(workspace, inner, path, choose, NULL, error))
        return FALSE;
    if (img_text_is(path, "."))
        img_fileset_add_all(sources, inner);
    else
        img_fileset_add_under(sources, path, inner);
    return TRUE;
}

ImgFileSet *img_sources_at(const ImgFileSet *sources, const char *path)
{
    ImgFileSet *found = img_fileset_new();
    g_autofree char *folder = img_text_is(path, ".") ? g_strdup("") : g_strconcat(path, "/", NULL);
    g_autoptr(ImgList) paths = img_fileset_paths(sources, folder);
    img_list_add(paths, img_fileset_get(sources, path) ? path : NULL);
    img_list_each (paths, each)
        img_fileset_add(found, each, img_fileset_get(sources, each));
    return found;
}

char *img_sources_describe(const ImgFileSet *sources)
{
    g_autoptr(ImgMap) all = img_fileset_ids(sources), ids = img_map_new();
    img_map_each (all, file)
        img_map_set(ids, file->key,
                    img_text_matches(TELLS_OF_PACKAGE, file->key) ? file->text : NULL);
    return img_canonical("%m", ids);
}
