#include "config/inputs.h"

#include "config/requested.h"
#include "core/text.h"

static void input_free(gpointer data)
{
    ImgInput *input = data;
    g_free(input->path);
    g_free(input->dockerfile);
    g_free(input);
}

static void add_input(GPtrArray *inputs, GHashTable *seen, const char *path, const char *dockerfile)
{
    if (!path || !img_workspace_path_is_inside(path) ||
        !g_hash_table_add(seen, g_strjoin("\n", path, dockerfile, NULL)))
        return;
    ImgInput *input = img_new(ImgInput, g_strdup(path), g_strdup(dockerfile));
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
