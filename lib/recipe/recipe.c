#include "recipe/recipe.h"

#include "core/text.h"
#include "recipe/compile.h"
#include "recipe/composer.h"
#include "recipe/seams.h"

#define BASE_INPUT "base image"

static void part_free(ImgPart *part)
{
    img_fileset_free(part->context);
    g_free(part->id);
    g_free(part->key);
    img_array_free(part->steps);
    g_free(part);
}

static void add_common_inputs(const ImgComposer *composer)
{
    const ImgSpec *spec = composer->spec;
    if (composer->sources->base)
        img_composer_add_input(composer, spec->parent ? "parent" : BASE_INPUT, "%s",
                               img_pin_identity(composer->sources->base));
    img_composer_add_input(composer, "entry", "[%m,%m,%m,%s]", spec->versions,
                           composer->recipe->arguments, spec->entry->env, spec->entry->arch_list);
    if (img_count(spec->entry->path) > 0) {
        g_autoptr(ImgMap) paths = img_composer_paths(composer);
        img_composer_add_input(composer, "path", "%m", paths);
    }
    img_foreach (const ImgPackageStep *, step, composer->recipe->package_steps) {
        g_autofree char *input = g_strconcat("locked packages of ", step->id, NULL);
        if (step->set)
            img_composer_add_input(composer, input, "%s", step->set->hash);
    }
    if (img_map_size(spec->entry->secrets) > 0 && !spec->entry->dockerfile) {
        g_autoptr(ImgList) ids = img_map_keys(spec->entry->secrets);
        img_composer_add_input(composer, "list of secrets", "%l", ids);
    }
}

static char *make_key(const ImgRecipe *recipe, const ImgSpec *spec)
{
    g_autoptr(ImgMap) images = img_map_new(), files = img_fileset_ids(recipe->context);
    img_map_each (recipe->pins, stage)
        img_map_set(images, stage->key, img_pin_identity(stage->item));
    img_map_each (recipe->donors, stage)
        img_map_set(images, stage->key, img_pin_identity(stage->item));
    g_autoptr(ImgList) parts = img_list_new();
    img_foreach (const ImgPart *, part, recipe->parts)
        img_list_add(parts, part->key);
    g_autofree char *dockerfile = img_steps_text(recipe->steps, recipe->steps->len);
    return img_recipe_key("{'arguments':%m,'dockerfile':%s,'files':%m,'images':%m,"
                          "'name':%s,'parts':%l,'platform':%s,'versions':%m}",
                          recipe->arguments, dockerfile, files, images, spec->name, parts,
                          spec->platform_name, spec->versions);
}

ImgRecipe *img_recipe_new(const ImgWorkspace *workspace, const ImgSpec *spec,
                          const ImgRecipeSources *sources, GError **error)
{
    g_autoptr(ImgRecipe) recipe = g_new0(ImgRecipe, 1);
    recipe->steps = img_steps_new();
    recipe->escape = '\\';
    recipe->context = img_fileset_new();
    recipe->parts = img_array_new(part_free);
    recipe->trailing_parts = g_ptr_array_new();
    recipe->package_steps = img_array_new(img_package_step_free);
    recipe->problems = img_problems_new();
    recipe->step_ends = g_array_new(FALSE, FALSE, sizeof(gsize));
    recipe->added_files = img_list_new();
    recipe->pins = img_map_new_of(img_pin_unref);
    recipe->donors = img_map_new_of(img_pin_unref);
    recipe->arguments = img_map_new();
    recipe->inputs = img_map_new();
    recipe->sources = img_fileset_new();
    recipe->variables = img_map_new();
    recipe->compilations = img_array_new(img_compilation_free);
    recipe->own_dockerfile = spec->entry->dockerfile != NULL;

    ImgComposer composer = {workspace, spec, sources, recipe};
    if (recipe->own_dockerfile && !img_own_dockerfile_compose(&composer, error))
        return NULL;
    if (!recipe->own_dockerfile && !img_skeleton_compose(&composer, error))
        return NULL;
    img_seams_find(recipe);
    add_common_inputs(&composer);
    recipe->key = make_key(recipe, spec);
    return g_steal_pointer(&recipe);
}

void img_recipe_free(ImgRecipe *recipe)
{
    if (!recipe)
        return;
    img_fileset_free(recipe->context);
    img_array_free(recipe->parts);
    img_array_free(recipe->trailing_parts);
    img_array_free(recipe->package_steps);
    g_clear_pointer(&recipe->features, g_array_unref);
    g_array_unref(recipe->step_ends);
    img_array_free(recipe->added_files);
    img_map_free(recipe->pins);
    img_map_free(recipe->donors);
    img_map_free(recipe->arguments);
    img_map_free(recipe->inputs);
    img_fileset_free(recipe->sources);
    img_map_free(recipe->variables);
    img_array_free(recipe->compilations);
    g_free(recipe->archs);
    g_free(recipe->key);
    img_array_free(recipe->steps);
    img_array_free(recipe->problems);
    g_free(recipe);
}

char *img_recipe_explain_change(const ImgMap *before, const ImgMap *after)
{
    g_autoptr(ImgList) changes = img_list_new();
    img_map_each (after, input) {
        const char *was = img_map_get(before, input->key);
        if (img_text_is(was, input->text))
            continue;
        if (img_text_is(input->key, BASE_INPUT))
            img_list_add(changes, "base moved");
        else
            img_list_addf(changes, "%s %s", input->key, was ? "changed" : "added");
    }
    img_map_each (before, input) {
        if (!img_map_get(after, input->key))
            img_list_addf(changes, "%s removed", input->key);
    }
    g_autoptr(ImgList) sorted = img_list_sorted(changes, strcmp);
    return img_list_join(sorted, ", ");
}
