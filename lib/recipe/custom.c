/* A recipe made of a user's own Dockerfile and context. */
#include "config/inputs.h"
#include "core/text.h"
#include "core/version.h"
#include "oci/ref.h"
#include "recipe/dockerfile.h"
#include "recipe/draft.h"
#include "recipe/features.h"
#include "recipe/ignore.h"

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
    ImgMap *arguments = draft->recipe->arguments;
    img_map_set(arguments, "BUILD_ENVIRONMENT", spec->name);
    img_map_set(arguments,
                img_text_is(spec->system->os, "ubuntu") ? "UBUNTU_VERSION" : "DEBIAN_VERSION",
                spec->system->version);
    img_map_each (spec->versions, wanted) {
        const ImgComponent *component = img_map_find(draft->workspace->components, wanted->key);
        if (component->internal)
            continue;
        g_autofree char *flag = g_strdelimit(g_ascii_strup(component->name, -1), "-", '_');
        g_autofree char *variable = g_strconcat(flag, "_VERSION", NULL);
        img_map_set(arguments, variable, img_text_or(wanted->text, NULL));
        if (component->version != IMG_VERSION_REQUIRED)
            img_map_set(arguments, flag, "yes");
    }
    for (gsize i = 0; i < G_N_ELEMENTS(ARGUMENTS); i++) {
        const char *version = img_spec_version(spec, ARGUMENTS[i].component);
        if (ARGUMENTS[i].version)
            img_map_set(arguments, ARGUMENTS[i].version, img_text_or(version, NULL));
        if (version && ARGUMENTS[i].flag)
            img_map_set(arguments, ARGUMENTS[i].flag, "yes");
    }
    img_map_set(arguments, "CUDA_VERSION", draft->base->cuda);
    img_map_set(arguments, "TORCH_CUDA_ARCH_LIST", spec->entry->arch_list);
    img_map_update(arguments, spec->entry->args);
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
    g_autoptr(ImgRef) base = img_ref_parse(draft->base->ref, NULL);
    if (!named || !named->tag || named->digest)
        return FALSE;
    g_auto(GStrv) around = img_text_capture("(.*-cudnn)[0-9]+(-.*)", named->tag);
    g_autofree char *bare = around ? g_strconcat(around[0], around[1], NULL) : NULL;
    const char *kind = draft->base->cuda ? "cuda" : draft->spec->system->os;
    gboolean usual = g_str_has_prefix(named->repository, "docker.io/") &&
                     img_text_is(last_segment(named->repository), kind);
    return (usual || img_text_is(named->repository, base->repository)) &&
           (img_text_is(named->tag, base->tag) || img_text_is(bare, base->tag));
}

/* Each image gets a stand-in, so that the key does not depend on where it is kept. */
static char *stand_in(const char *reference, void *data, GError **error)
{
    const ImgDraft *draft = data;
    const ImgPin *pin = draft->base;
    if (!img_text_is(reference, "base") && !means_base(draft, reference)) {
        pin = draft->pin(reference, draft->data, error);
        if (!pin)
            return NULL;
        g_autofree char *input = g_strconcat("image ", reference, NULL);
        img_draft_add_input(draft, input, "%s", pin->manifest);
    }
    char *name = g_strdup_printf("@IMAGE%zu@", img_map_size(draft->recipe->pins));
    img_map_put(draft->recipe->pins, name, img_pin_ref(pin));
    return name;
}

static gboolean add_context(const ImgDraft *draft, GError **error)
{
    g_autofree char *context = img_entry_context(draft->spec->entry);
    g_autoptr(ImgIgnore) ignore =
        img_ignore_load(draft->workspace, draft->spec->entry->dockerfile, context, error);
    if (!ignore)
        return FALSE;
    if (!img_workspace_add_folder(draft->workspace, draft->recipe->context, context,
                                  img_ignore_filter, ignore, error))
        return FALSE;
    g_autoptr(ImgMap) ids = img_fileset_ids(draft->recipe->context);
    img_draft_add_input(draft, "build context", "%m", ids);
    return TRUE;
}

gboolean img_draft_from_dockerfile(const ImgDraft *draft, GError **error)
{
    ImgRecipe *recipe = draft->recipe;
    const ImgEntry *entry = draft->spec->entry;
    g_autofree char *path = img_workspace_path(draft->workspace, entry->dockerfile, error);
    if (!path)
        return FALSE;
    g_autofree char *text = img_text_load(path, error);
    if (!text || !add_context(draft, error))
        return FALSE;
    add_arguments(draft);

    /* `FROM ${BASE_IMAGE}` and `FROM ${IMAGE_NAME}` get the resolved base. */
    g_autoptr(ImgMap) arguments = img_map_new();
    img_map_set(arguments, "BASE_IMAGE", "base");
    img_map_set(arguments, "IMAGE_NAME", "base");
    img_map_update(arguments, recipe->arguments);
    g_autofree char *rewritten =
        img_dockerfile_rewrite_images(text, arguments, stand_in, (void *)draft, error);
    if (!rewritten) {
        g_prefix_error(error, "%s: ", entry->dockerfile);
        return FALSE;
    }

    GString *body = g_string_new(rewritten);
    g_autoptr(ImgMap) paths = img_draft_paths(draft);
    img_dockerfile_assign(body, "ENV", entry->env, paths);
    recipe->features = img_features_find(text, recipe->arguments);
    recipe->body = g_string_free(body, FALSE);
    img_draft_add_input(draft, "Dockerfile", "%s", text);
    return TRUE;
}
