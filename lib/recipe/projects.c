#include "recipe/projects.h"

#include "config/sources.h"
#include "core/text.h"

gboolean img_projects_reach_pip(const ImgRequested *requested)
{
    return requested->compile->len > 0 || img_requested_pip_project(requested);
}

void img_projects_describe(const ImgRequested *requested, ImgList *meaning)
{
    if (!img_projects_reach_pip(requested))
        return;
    const ImgProject *project = img_requested_pip_project(requested);
    img_list_add(meaning, project ? project->meaning : NULL);
    g_ptr_array_add(meaning, img_canonical("%l", requested->compile));
    g_ptr_array_add(meaning, img_sources_describe(requested->sources));
}

/* The project's own wheels, which are installed as they lie in the workspace. */
static void add_local_wheels(const ImgRequested *requested, const ImgPackageSet *set,
                             ImgFileSet *files)
{
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        g_autofree char *path =
            img_text_is(pin->call, IMG_CALL_DIRECT) ? img_package_pin_path(pin) : NULL;
        const ImgFile *wheel = path ? img_fileset_get(requested->sources, path) : NULL;
        if (wheel)
            img_fileset_add(files, path, wheel);
    }
}

void img_projects_give(const ImgRequested *requested, const ImgProject *project,
                       const ImgPackageStep *step, ImgFileSet *given)
{
    g_autoptr(ImgFileSet) files = img_fileset_new();
    if (step->set) {
        add_local_wheels(requested, step->set, files);
    } else {
        /* A tool that is to tell whether a lock is stale looks at its sources too. */
        img_fileset_add_all(files, requested->sources);
        if (project)
            img_fileset_add_all(files, project->files);
        g_autofree char *lines = img_list_to_lines(requested->compile);
        img_fileset_add_text(files, ".imgctl-compile.txt", lines);
    }
    img_fileset_add_under(given, "workspace", files);
}

void img_projects_note(const ImgComposer *composer, const ImgRequested *requested)
{
    ImgRecipe *recipe = composer->recipe;
    const ImgProject *project = img_requested_pip_project(requested);
    recipe->needs_pins = requested->for_conda || img_projects_reach_pip(requested);
    recipe->solves_with_tools = requested->compile->len > 0 || (project && project->has_git);
    img_fileset_add_all(recipe->sources, requested->sources);
    img_map_update(recipe->variables, requested->env);
    img_map_update(recipe->variables, composer->spec->entry->env);
}
