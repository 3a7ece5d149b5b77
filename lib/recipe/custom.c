/* A recipe made of a user's own Dockerfile and context. */
#include "config/inputs.h"
#include "core/text.h"
#include "core/version.h"
#include "oci/ref.h"
#include "recipe/dockerfile.h"
#include "recipe/features.h"
#include "recipe/ignore.h"
#include "recipe/recipe.h"

/* The names under which PyTorch's Dockerfiles take what is not simply <COMPONENT>_VERSION. */
static const struct {
    const char *component, *version, *flag;
} ARGUMENTS[] = {
    {"python", "ANACONDA_PYTHON_VERSION", NULL},
    {"android-ndk", NULL, "ANDROID"},
    {"vulkan", "VULKAN_SDK_VERSION", "SWIFTSHADER"},
};

static void add_arguments(const ImgDraft *draft)
{
    const ImgSpec *spec = draft->spec;
    json_t *arguments = draft->recipe->arguments;
    img_json_set(arguments, "BUILD_ENVIRONMENT", spec->name);
    json_object_set(arguments,
                    img_json_is(spec->system, "os", "ubuntu") ? "UBUNTU_VERSION" : "DEBIAN_VERSION",
                    json_object_get(spec->system, "version"));
    img_json_each_member (spec->versions, component, version) {
        if (img_json_flag(draft->workspace->components, component, "internal"))
            continue;
        g_autofree char *flag = g_strdelimit(g_ascii_strup(component, -1), "-", '_');
        g_autofree char *variable = g_strconcat(flag, "_VERSION", NULL);
        if (json_string_length(version) > 0)
            json_object_set(arguments, variable, version);
        if (!img_json_is(json_object_get(draft->workspace->components, component), "version",
                         "required"))
            img_json_set(arguments, flag, "yes");
    }
    for (gsize i = 0; i < G_N_ELEMENTS(ARGUMENTS); i++) {
        const char *version = img_spec_version(spec, ARGUMENTS[i].component);
        if (img_text_or(version, NULL) && ARGUMENTS[i].version)
            img_json_set(arguments, ARGUMENTS[i].version, version);
        if (version && ARGUMENTS[i].flag)
            img_json_set(arguments, ARGUMENTS[i].flag, "yes");
    }
    json_object_set(arguments, "CUDA_VERSION", json_object_get(draft->base, "cuda"));
    json_object_set(arguments, "TORCH_CUDA_ARCH_LIST", json_object_get(spec->entry, "arch_list"));
    json_object_update(arguments, json_object_get(spec->entry, "args"));
}

static const char *last_segment(const char *path)
{
    return strrchr(path, '/') + 1;
}

/* nvidia/cuda:11.2.2-cudnn8-devel-ubuntu18.04 means the resolved base, wherever `bases` keeps it,
 * and also where NVIDIA has since dropped the number from -cudnn9-. */
static gboolean means_base(const ImgDraft *draft, const char *reference)
{
    g_autoptr(ImgRef) named = img_ref_parse(reference, NULL);
    g_autoptr(ImgRef) base = img_ref_parse(img_json_text(draft->base, "ref"), NULL);
    if (!named || !named->tag || named->digest)
        return FALSE;
    g_auto(GStrv) around = img_text_capture("(.*-cudnn)[0-9]+(-.*)", named->tag);
    g_autofree char *bare = around ? g_strconcat(around[0], around[1], NULL) : NULL;
    const char *kind =
        json_object_get(draft->base, "cuda") ? "cuda" : img_json_text(draft->spec->system, "os");
    gboolean usual = g_str_has_prefix(named->repository, "docker.io/") &&
                     img_text_is(last_segment(named->repository), kind);
    return (usual || img_text_is(named->repository, base->repository)) &&
           (img_text_is(named->tag, base->tag) || img_text_is(bare, base->tag));
}

/* Each image gets a stand-in, so that the key does not depend on where it is kept. */
static char *stand_in(const char *reference, void *data, GError **error)
{
    const ImgDraft *draft = data;
    json_t *pins = draft->recipe->pins;
    gboolean is_base = img_text_is(reference, "base") || means_base(draft, reference);
    json_t *pin = is_base ? draft->base : draft->pin(reference, draft->data, error);
    if (!pin)
        return NULL;
    char *name = g_strdup_printf("@IMAGE%zu@", json_object_size(pins));
    json_object_set(pins, name, pin);
    if (!is_base) {
        g_autofree char *input = g_strconcat("image ", reference, NULL);
        img_recipe_add_input(draft->recipe, input, json_incref(json_object_get(pin, "manifest")));
    }
    return name;
}

static gboolean add_context(const ImgDraft *draft, const char *dockerfile, const char *context,
                            GError **error)
{
    ImgRecipe *recipe = draft->recipe;
    g_autoptr(ImgIgnore) ignore = img_ignore_load(draft->workspace, dockerfile, context, error);
    if (!ignore || !img_workspace_add_folder(draft->workspace, recipe->context, context,
                                             img_ignore_filter, ignore, error))
        return FALSE;
    img_recipe_add_input(recipe, "build context", img_recipe_file_ids(recipe->context));
    return TRUE;
}

gboolean img_recipe_from_dockerfile(const ImgDraft *draft, GError **error)
{
    ImgRecipe *recipe = draft->recipe;
    const char *written = img_json_text(draft->spec->entry, "dockerfile");
    g_autofree char *beside = g_path_get_dirname(written);
    g_autofree char *dockerfile = img_workspace_path(draft->workspace, written, error);
    const char *context = img_text_or(img_json_text(draft->spec->entry, "context"), beside);
    g_autofree char *text = dockerfile ? img_text_load(dockerfile, error) : NULL;
    if (!text || !add_context(draft, written, context, error))
        return FALSE;
    add_arguments(draft);
    /* `FROM ${BASE_IMAGE}` and `FROM ${IMAGE_NAME}` get the resolved base. */
    g_autoptr(json_t) arguments = json_pack("{ss ss}", "BASE_IMAGE", "base", "IMAGE_NAME", "base");
    json_object_update(arguments, recipe->arguments);
    g_autofree char *rewritten =
        img_dockerfile_rewrite_images(text, arguments, stand_in, (void *)draft, error);
    if (!rewritten) {
        g_prefix_error(error, "%s: ", written);
        return FALSE;
    }
    GString *body = g_string_new(rewritten);
    g_autoptr(json_t) paths = img_recipe_paths(draft->spec);
    img_dockerfile_assign(body, "ENV", json_object_get(draft->spec->entry, "env"), paths);
    recipe->features = img_features_find(text, recipe->arguments);
    recipe->body = g_string_free(body, FALSE);
    img_recipe_add_input(recipe, "Dockerfile", img_json_string(text));
    return TRUE;
}
