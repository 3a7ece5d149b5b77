#include "recipe/recipe.h"

#include "core/text.h"
#include "recipe/dockerfile.h"
#include "recipe/draft.h"

#define BASE_INPUT "base image"

static void part_free(ImgPart *part)
{
    img_fileset_free(part->context);
    g_free(part->id);
    g_free(part->key);
    g_free(part->stages);
    g_free(part);
}

ImgMap *img_draft_paths(const ImgDraft *draft)
{
    g_autofree char *folders = img_list_join(draft->spec->entry->path, ":");
    ImgMap *paths = img_map_new();
    img_map_set(paths, "PATH", img_text_or(folders, NULL));
    return paths;
}

void img_draft_add_workdir(const ImgDraft *draft, GString *body)
{
    const char *folder = draft->spec->entry->workdir;
    if (!folder)
        return;
    img_dockerfile_workdir(body, folder);
    img_draft_add_input(draft, "workdir", "%s", folder);
}

void img_draft_add_entrypoint(const ImgDraft *draft, GString *body)
{
    const ImgList *words = draft->spec->entry->entrypoint;
    if (!words)
        return;
    img_dockerfile_exec(body, "ENTRYPOINT ", words);
    img_draft_add_input(draft, "entrypoint", "%l", words);
}

static gboolean is_among(const ImgSecret *secret, const char *home, const ImgFileSet *files,
                         const char *path)
{
    g_autofree char *place = img_secret_path(secret, home);
    g_autofree char *top = g_canonicalize_filename(path, home);
    g_autofree char *folder = g_strconcat(top, "/", NULL);
    return place && g_str_has_prefix(place, folder) &&
           img_fileset_get(files, place + strlen(folder));
}

gboolean img_draft_refuse_secrets(const ImgDraft *draft, const ImgFileSet *files, const char *path,
                                  GError **error)
{
    const char *home = draft->workspace->home;
    g_autofree char *found = NULL;
    img_map_each (draft->spec->entry->secrets, secret) {
        if (!found && is_among(secret->item, home, files, path))
            found = g_strdup_printf("the secret '%s'", secret->key);
    }
    if (is_among(&draft->workspace->settings->signing_key, home, files, path))
        img_text_assign(&found, "the signing key");
    if (found)
        return img_fail(error, IMG_ERROR_INVALID,
                        "%s is among the files of '%s', which go to the builder and into the key; "
                        "keep it elsewhere",
                        found, path);
    return TRUE;
}

static void add_common_inputs(const ImgDraft *draft)
{
    const ImgSpec *spec = draft->spec;
    if (draft->sources->base)
        img_draft_add_input(draft, spec->parent ? "parent" : BASE_INPUT, "%s",
                            img_pin_identity(draft->sources->base));
    img_draft_add_input(draft, "entry", "[%m,%m,%m,%s]", spec->versions, draft->recipe->arguments,
                        spec->entry->env, spec->entry->arch_list);
    if (img_count(spec->entry->path) > 0) {
        g_autoptr(ImgMap) paths = img_draft_paths(draft);
        img_draft_add_input(draft, "path", "%m", paths);
    }
    img_foreach (const ImgPackageStep *, step, draft->recipe->package_steps) {
        g_autofree char *input = g_strconcat("locked packages of ", step->id, NULL);
        if (step->set)
            img_draft_add_input(draft, input, "%s", step->set->hash);
    }
    if (img_map_size(spec->entry->secrets) > 0 && !spec->entry->dockerfile) {
        g_autoptr(ImgList) ids = img_map_keys(spec->entry->secrets);
        img_draft_add_input(draft, "list of secrets", "%l", ids);
    }
}

static gboolean runs_own(const ImgWorkspace *workspace, const ImgFileSet *context)
{
    img_map_each (workspace->components, pair) {
        const ImgComponent *component = pair->item;
        g_autofree char *script = g_strconcat("components/", pair->key, "/install.sh", NULL);
        if (component->has_own_script && img_fileset_get(context, script))
            return TRUE;
    }
    return FALSE;
}

static void find_own_commands(const ImgDraft *draft)
{
    ImgRecipe *recipe = draft->recipe;
    const char *skeleton = img_fileset_text(draft->workspace->files, "Dockerfile.base", NULL);
    recipe->has_own_steps = runs_own(draft->workspace, recipe->context) ||
                            img_text_matches("(?i)(.*\\n)?\\s*(RUN|COPY|ADD)\\s.*", skeleton);
    img_foreach (ImgPart *, part, recipe->parts)
        part->is_own = runs_own(draft->workspace, part->context);
}

static char *make_key(const ImgRecipe *recipe, const ImgSpec *spec)
{
    g_autoptr(ImgMap) images = img_map_new(), files = img_fileset_ids(recipe->context);
    img_map_each (recipe->pins, stage)
        img_map_set(images, stage->key, img_pin_identity(stage->item));
    g_autoptr(ImgList) parts = img_list_new();
    img_foreach (const ImgPart *, part, recipe->parts)
        img_list_add(parts, part->key);
    g_autofree char *platform = img_platform_format(spec->platform);
    return img_recipe_key("{'arguments':%m,'dockerfile':%s,'files':%m,'images':%m,"
                          "'name':%s,'parts':%l,'platform':%s,'versions':%m}",
                          recipe->arguments, recipe->body, files, images, spec->name, parts,
                          platform, spec->versions);
}

ImgRecipe *img_recipe_new(const ImgWorkspace *workspace, const ImgSpec *spec,
                          const ImgRecipeSources *sources, GError **error)
{
    g_autoptr(ImgRecipe) recipe = g_new0(ImgRecipe, 1);
    recipe->context = img_fileset_new();
    recipe->parts = img_array_new(part_free);
    recipe->package_steps = img_array_new(img_package_step_free);
    recipe->problems = img_problems_new();
    recipe->step_ends = g_array_new(FALSE, FALSE, sizeof(gsize));
    recipe->added_files = img_list_new();
    recipe->pins = img_map_new_of(img_pin_unref);
    recipe->arguments = img_map_new();
    recipe->inputs = img_map_new();
    recipe->own_dockerfile = spec->entry->dockerfile != NULL;

    ImgDraft draft = {workspace, spec, sources, recipe};
    if (recipe->own_dockerfile && !img_draft_from_dockerfile(&draft, error))
        return NULL;
    if (!recipe->own_dockerfile && !img_draft_from_components(&draft, error))
        return NULL;
    if (!recipe->own_dockerfile)
        find_own_commands(&draft);
    add_common_inputs(&draft);
    recipe->key = make_key(recipe, spec);
    return g_steal_pointer(&recipe);
}

void img_recipe_free(ImgRecipe *recipe)
{
    if (!recipe)
        return;
    img_fileset_free(recipe->context);
    img_array_free(recipe->parts);
    img_array_free(recipe->package_steps);
    g_clear_pointer(&recipe->features, g_array_unref);
    g_array_unref(recipe->step_ends);
    img_array_free(recipe->added_files);
    img_map_free(recipe->pins);
    img_map_free(recipe->arguments);
    img_map_free(recipe->inputs);
    g_free(recipe->key);
    g_free(recipe->body);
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
