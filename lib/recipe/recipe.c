#include "recipe/recipe.h"

#include "core/digest.h"

enum { KEY_FORMAT = 1, KEY_LENGTH = 16, INPUT_HASH_LENGTH = 8 };

static void part_free(gpointer data)
{
    ImgPart *part = data;
    img_fileset_free(part->context);
    g_free(part->id);
    g_free(part->key);
    g_free(part->stages);
    g_free(part);
}

json_t *img_recipe_file_ids(const ImgFileSet *files)
{
    g_autoptr(ImgMap) ids = img_fileset_ids(files);
    return img_json_from_map(ids);
}

char *img_recipe_key(json_t *value)
{
    g_autoptr(json_t) versioned = json_pack("[iO]", KEY_FORMAT, value);
    return img_digest_short(versioned, KEY_LENGTH);
}

void img_recipe_add_input(ImgRecipe *recipe, const char *name, json_t *value)
{
    g_autofree char *hash = img_digest_short(value, INPUT_HASH_LENGTH);
    img_json_set(recipe->inputs, name, hash);
    json_decref(value);
}

json_t *img_recipe_paths(const ImgSpec *spec)
{
    g_autofree char *folders = img_json_join(json_object_get(spec->entry, "path"), ":");
    return *folders ? json_pack("{ss}", "PATH", folders) : json_object();
}

ImgRecipe *img_recipe_new(const ImgWorkspace *workspace, const ImgSpec *spec, json_t *base,
                          ImgPinFunc pin, void *data, GError **error)
{
    g_autoptr(ImgRecipe) recipe = g_new0(ImgRecipe, 1);
    recipe->context = img_fileset_new();
    recipe->parts = g_ptr_array_new_with_free_func(part_free);
    recipe->prefixes = json_array();
    recipe->pins = json_object();
    recipe->arguments = json_object();
    recipe->inputs = json_object();
    recipe->own_dockerfile = img_json_text(spec->entry, "dockerfile") != NULL;
    ImgDraft draft = {workspace, spec, base, pin, data, recipe};
    if (!(recipe->own_dockerfile ? img_recipe_from_dockerfile(&draft, error)
                                 : img_recipe_from_components(&draft, error)))
        return NULL;

    json_t *images = json_object(), *parts = json_array();
    img_json_each_member (recipe->pins, stage, each)
        json_object_set(images, stage, json_object_get(each, "manifest"));
    for (guint i = 0; i < recipe->parts->len; i++)
        img_json_add(parts, ((ImgPart *)recipe->parts->pdata[i])->key);
    img_recipe_add_input(recipe, "base image", json_incref(json_object_get(base, "manifest")));
    img_recipe_add_input(recipe, "entry",
                         json_pack("[O O O? O?]", spec->versions, recipe->arguments,
                                   json_object_get(spec->entry, "env"),
                                   json_object_get(spec->entry, "arch_list")));
    if (json_array_size(json_object_get(spec->entry, "path")) > 0)
        img_recipe_add_input(recipe, "path", img_recipe_paths(spec));
    g_autoptr(json_t) all = json_pack(
        "{ss sO ss so sO so so so}", "name", spec->name, "versions", spec->versions, "platform",
        spec->platform, "dockerfile", img_json_string(recipe->body), "arguments", recipe->arguments,
        "images", images, "parts", parts, "files", img_recipe_file_ids(recipe->context));
    /* Release 1.0 may have built these wrongly, so they must not be taken for up to date. */
    if (recipe->features && recipe->features->len > 0) {
        json_object_set_new(all, "features", json_true());
        img_recipe_add_input(recipe, "need for BuildKit", json_true());
    }
    recipe->key = img_recipe_key(all);
    return g_steal_pointer(&recipe);
}

void img_recipe_free(ImgRecipe *recipe)
{
    if (!recipe)
        return;
    img_fileset_free(recipe->context);
    g_ptr_array_unref(recipe->parts);
    g_clear_pointer(&recipe->features, g_array_unref);
    json_decref(recipe->prefixes);
    json_decref(recipe->pins);
    json_decref(recipe->arguments);
    json_decref(recipe->inputs);
    g_free(recipe->key);
    g_free(recipe->body);
    g_free(recipe);
}
