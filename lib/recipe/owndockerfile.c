/* A recipe made of a user's own Dockerfile and context. */
#include "config/inputs.h"
#include "config/references.h"
#include "core/text.h"
#include "core/version.h"
#include "oci/ref.h"
#include "recipe/composer.h"
#include "recipe/dockerfile.h"
#include "recipe/features.h"
#include "recipe/ignore.h"
#include "recipe/stages.h"

#define BASE "@base" /* What ${BASE_IMAGE} comes to. No stage can have this name. */

enum { RELEASE_PARTS = 3 };

/* The names under which PyTorch's Dockerfiles take what is not simply <COMPONENT>_VERSION. */
static const struct {
    const char *component, *version, *flag;
} ARGUMENTS[] = {
    {"python", "ANACONDA_PYTHON_VERSION", NULL},
    {"android-ndk", NULL, "ANDROID"},
    {"vulkan", "VULKAN_SDK_VERSION", "SWIFTSHADER"},
};

/* The release of NVIDIA's base, if the entry leaves no choice of it. */
static const char *named_release(const ImgSpec *spec)
{
    if (!img_spec_has_cuda_base(spec))
        return NULL;
    const char *cuda = img_spec_version(spec, "cuda");
    return img_version_length(cuda) >= RELEASE_PARTS ? cuda : NULL;
}

/* @base may be NULL. */
static void add_arguments(ImgMap *arguments, const ImgWorkspace *workspace, const ImgSpec *spec,
                          const ImgPin *base)
{
    img_map_set(arguments, "BUILD_ENVIRONMENT", spec->name);
    gboolean has_own_name = spec->system->rpm || img_text_is(spec->system->os, "ubuntu");
    g_autofree char *system = g_ascii_strup(has_own_name ? spec->system->os : "debian", -1);
    g_autofree char *release = g_strconcat(system, "_VERSION", NULL);
    img_map_set(arguments, release, spec->system->version);
    img_map_each (spec->versions, wanted) {
        const ImgComponent *component = img_map_find(workspace->components, wanted->key);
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
    img_map_set(arguments, "CUDA_VERSION", base ? base->cuda : named_release(spec));
    img_map_set(arguments, "TORCH_CUDA_ARCH_LIST", spec->entry->arch_list);
    img_map_update(arguments, spec->entry->args);
}

static const char *last_segment(const char *path)
{
    return strrchr(path, '/') + 1;
}

static gboolean asks_for_base(const ImgSource *source)
{
    return img_text_is(source->name, BASE) || img_text_is(source->name, "base");
}

/* Whether @named is in Docker Hub's repository for the spec's base, or in @repository. */
static gboolean is_among_bases(const ImgSpec *spec, const ImgRef *named, const char *repository)
{
    if (!named || !named->tag || named->digest)
        return FALSE;
    g_autoptr(ImgRef) ours = img_ref_parse(repository, NULL);
    if (ours && img_text_is(named->repository, ours->repository))
        return TRUE;
    return g_str_has_prefix(named->repository, "docker.io/") &&
           img_text_is(last_segment(named->repository), img_spec_base_kind(spec));
}

/* nvidia/cuda:11.2.2-cudnn8-devel-ubuntu18.04 means the resolved base, wherever `bases` keeps it,
 * and also where NVIDIA has since dropped the number from -cudnn9-. */
static gboolean means_base(const ImgComposer *composer, const ImgSource *source)
{
    const ImgPin *pin = composer->sources->base;
    if (!pin)
        return FALSE;
    if (asks_for_base(source))
        return TRUE;
    if (composer->spec->parent)
        return img_text_is(source->name, composer->spec->parent->name);
    g_autoptr(ImgRef) named = img_ref_parse(source->name, NULL);
    g_autoptr(ImgRef) base = img_ref_parse(pin->ref, NULL);
    if (!is_among_bases(composer->spec, named, base->repository))
        return FALSE;
    g_auto(GStrv) around = img_text_capture("(.*-cudnn)[0-9]+(-.*)", named->tag);
    g_autofree char *bare = around ? g_strconcat(around[0], around[1], NULL) : NULL;
    return img_text_is(named->tag, base->tag) || img_text_is(bare, base->tag);
}

/* The same, as far as it can be told before the base is resolved. */
static gboolean may_mean_base(const ImgWorkspace *workspace, const ImgSpec *spec,
                              const ImgSource *source)
{
    g_autofree char *repository = img_spec_base_repository(workspace->settings, spec);
    g_autoptr(ImgRef) named = img_ref_parse(source->name, NULL);
    if (!is_among_bases(spec, named, repository))
        return asks_for_base(source);
    g_autofree char *flavour = g_strconcat("-", IMG_FLAVOURS[spec->flavour], "-", NULL);
    if (img_spec_has_cuda_base(spec))
        return strstr(named->tag, flavour) != NULL;
    return img_text_is(named->tag, spec->system->version);
}

/* The engine is taken to be of the image's platform, since each image is pinned for that one. */
static ImgStages *read_stages(const ImgSpec *spec, const char *text, const ImgMap *given,
                              GError **error)
{
    g_autoptr(ImgMap) arguments = img_map_new();
    img_map_set(arguments, "BASE_IMAGE", BASE);
    img_map_set(arguments, "IMAGE_NAME", BASE);
    img_map_put(arguments, "TARGETPLATFORM", img_platform_format(spec->platform));
    img_map_put(arguments, "BUILDPLATFORM", img_platform_format(spec->platform));
    img_map_set(arguments, "TARGETOS", spec->platform->os);
    img_map_set(arguments, "BUILDOS", spec->platform->os);
    img_map_set(arguments, "TARGETARCH", spec->platform->architecture);
    img_map_set(arguments, "BUILDARCH", spec->platform->architecture);
    img_map_set(arguments, "TARGETVARIANT", spec->platform->variant);
    img_map_set(arguments, "BUILDVARIANT", spec->platform->variant);
    img_map_update(arguments, given);
    return img_stages_read(text, arguments, spec->entry->target, error);
}

ImgList *img_own_dockerfile_images(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    g_autofree char *text = img_workspace_load_text(workspace, spec->entry->dockerfile, NULL);
    g_autoptr(ImgMap) arguments = img_map_new();
    add_arguments(arguments, workspace, spec, NULL);
    g_autoptr(ImgStages) stages = text ? read_stages(spec, text, arguments, NULL) : NULL;
    if (!stages)
        return NULL;
    ImgList *images = img_list_new();
    img_foreach (const ImgSource *, source, stages->sources)
        img_list_add(images, source->is_image && source->needed ? source->name : NULL);
    return images;
}

char *img_recipe_other_base(const ImgWorkspace *workspace, const ImgSpec *spec,
                            gboolean *prefers_ours)
{
    /* What is wrong with the Dockerfile is said when the recipe is made. */
    g_autofree char *text = spec->entry->dockerfile
                                ? img_workspace_load_text(workspace, spec->entry->dockerfile, NULL)
                                : NULL;
    if (!text)
        return NULL;
    g_autoptr(ImgMap) arguments = img_map_new();
    add_arguments(arguments, workspace, spec, NULL);
    g_autoptr(ImgStages) stages = read_stages(spec, text, arguments, NULL);
    if (!stages)
        return NULL;

    gboolean lacks_release =
        img_spec_has_cuda_base(spec) && !img_map_get(arguments, "CUDA_VERSION");
    *prefers_ours = lacks_release && img_text_has("(?i)\\bARG\\s[^\\n]*\\bCUDA_VERSION\\b", text);
    const ImgSource *chosen = stages->origin;
    img_foreach (const ImgSource *, source, stages->sources) {
        if (!source->is_image || source == stages->syntax)
            continue;
        if (source->needed && asks_for_base(source))
            return NULL;
        if (source->needed)
            *prefers_ours |= may_mean_base(workspace, spec, source);
        if (source->needed && !chosen)
            chosen = source;
    }
    g_autoptr(ImgRef) readable = chosen ? img_ref_parse(chosen->name, NULL) : NULL;
    return readable ? g_strdup(chosen->name) : NULL;
}

static gboolean can_pin(const ImgComposer *composer, const ImgSource *source)
{
    if (means_base(composer, source))
        return TRUE;
    return composer->sources->pin(source->name, TRUE, composer->sources->data, NULL) != NULL;
}

/* The engine has a release of Docker's front end built in, which refuses what it does not know. */
static void drop_missing_syntax(const ImgComposer *composer, const ImgSource *syntax,
                                ImgSteps *steps)
{
    if (!syntax || !img_text_matches(IMG_DOCKERS_FRONT_END, syntax->name) ||
        can_pin(composer, syntax))
        return;
    g_ptr_array_remove(steps, (ImgStep *)syntax->step);
    img_problems_add(composer->recipe->problems, composer->spec->entry, IMG_PROBLEM_WARNING,
                     "built-in-syntax",
                     "%s, of its '# syntax' line, is out of reach, or was when it was locked; the "
                     "engine's own front end reads the Dockerfile",
                     syntax->name);
}

/* Each image gets a stand-in, so that the key does not depend on where it is kept. */
static gboolean pin_source(const ImgComposer *composer, const ImgStages *stages, ImgSource *source,
                           GError **error)
{
    ImgRecipe *recipe = composer->recipe;
    g_autofree char *donor =
        img_reference_to_donor(composer->workspace->catalog, source->name, composer->spec->name);
    const ImgPin *pin = img_composer_take_donor(composer, donor);
    if (!pin && means_base(composer, source))
        pin = composer->sources->base;
    if (!pin) {
        pin = composer->sources->pin(source->name, FALSE, composer->sources->data, error);
        if (!pin && strchr(source->written, '$'))
            g_prefix_error(error, "%s: ", source->written);
        if (!pin) {
            g_prefix_error(error, "line %u: ", source->step->last_line);
            return FALSE;
        }
        g_autofree char *input = g_strconcat("image ", source->name, NULL);
        img_composer_add_input(composer, input, "%s", pin->manifest);
    }
    if (source == stages->origin)
        recipe->origin = pin;
    source->stand_in = g_strdup_printf("@IMAGE%zu@", img_map_size(recipe->pins));
    img_map_put(recipe->pins, source->stand_in, img_pin_ref(pin));
    return TRUE;
}

/* Adds what of the user's @text is given to the builder. */
static gboolean add_steps(const ImgComposer *composer, const char *text, GError **error)
{
    ImgRecipe *recipe = composer->recipe;
    g_autoptr(ImgStages) stages = read_stages(composer->spec, text, recipe->arguments, error);
    if (!stages)
        return FALSE;
    g_autoptr(ImgSteps) needed = img_stages_prune(stages);
    drop_missing_syntax(composer, stages->syntax, needed);
    img_foreach (ImgSource *, source, stages->sources) {
        gboolean is_used = source->is_image && g_ptr_array_find(needed, source->step, NULL);
        if (is_used && !pin_source(composer, stages, source, error))
            return FALSE;
    }
    img_foreach (const ImgStep *, step, needed)
        img_stages_rewrite(stages, step, recipe->steps);
    /* Its ids may be computed, so nothing tells which secrets it can do without. */
    img_foreach (ImgStep *, step, recipe->steps) {
        if (step->secrets == IMG_SECRETS_OPTIONAL)
            step->secrets = IMG_SECRETS_REQUIRED;
    }
    recipe->features = img_features_find(needed, recipe->arguments);
    recipe->escape = img_dockerfile_escape(text);
    return TRUE;
}

static gboolean add_context(const ImgComposer *composer, GError **error)
{
    g_autofree char *context = img_entry_context(composer->spec->entry);
    g_autoptr(ImgIgnore) ignore =
        img_ignore_load(composer->workspace, composer->spec->entry->dockerfile, context, error);
    if (!ignore)
        return FALSE;
    if (!img_workspace_add_folder(composer->workspace, composer->recipe->context, context,
                                  img_ignore_filter, ignore, error))
        return FALSE;
    if (!img_composer_refuse_secrets(composer, composer->recipe->context, context, error))
        return FALSE;
    g_autoptr(ImgMap) ids = img_fileset_ids(composer->recipe->context);
    img_composer_add_input(composer, "build context", "%m", ids);
    return TRUE;
}

gboolean img_own_dockerfile_compose(const ImgComposer *composer, GError **error)
{
    ImgRecipe *recipe = composer->recipe;
    const ImgEntry *entry = composer->spec->entry;
    g_autofree char *text = img_workspace_load_text(composer->workspace, entry->dockerfile, error);
    if (!text || !add_context(composer, error))
        return FALSE;
    add_arguments(recipe->arguments, composer->workspace, composer->spec, composer->sources->base);
    if (!add_steps(composer, text, error)) {
        g_prefix_error(error, "%s: ", entry->dockerfile);
        return FALSE;
    }

    if (composer->spec->parent && recipe->origin != composer->sources->base)
        return img_fail(error, IMG_ERROR_INVALID,
                        "%s does not start from %s, which `from` names: give it `ARG BASE_IMAGE` "
                        "and `FROM ${BASE_IMAGE}`",
                        entry->dockerfile, entry->from);
    g_autoptr(ImgMap) paths = img_composer_paths(composer);
    img_steps_add_pairs(recipe->steps, IMG_STEP_ENV, entry->env, paths, recipe->escape);
    img_composer_add_workdir(composer);
    img_composer_add_start(composer);
    img_composer_add_input(composer, "Dockerfile", "%s", text);
    if (entry->target)
        img_composer_add_input(composer, "target", "%s", entry->target);
    return TRUE;
}
