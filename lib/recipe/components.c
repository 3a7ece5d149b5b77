#include "recipe/components.h"

#include "core/text.h"
#include "recipe/activation.h"
#include "recipe/additions.h"
#include "recipe/login.h"
#include "recipe/scripts.h"
#include "spec/contents.h"
#include "spec/gpus.h"
#include "spec/lineage.h"
#include "spec/providers.h"

static void put_ahead(ImgMap *paths, const ImgMap *more)
{
    img_map_each (more, variable)
        img_map_put(paths, variable->key,
                    g_strjoin(":", variable->text, img_map_get(paths, variable->key), NULL));
}

/* A child keeps its parent's list, unless its own entry or its fleet asks for another. */
static void add_cuda_variables(const ImgComposer *composer, ImgMap *variables)
{
    const ImgSpec *spec = composer->spec;
    g_autofree char *list = img_gpus_arch_list(composer->workspace, spec);
    if (img_lineage_has(spec, "cuda") && !img_list_has(spec->entry->own_fields, "arch_list")) {
        g_autofree char *inherited = img_gpus_arch_list(composer->workspace, spec->parent);
        g_autoptr(ImgList) archs = img_gpus_expand(composer->workspace, inherited, NULL);
        g_autoptr(ImgList) uncovered = img_gpus_uncovered(composer->workspace, archs, spec->fleet);
        if (uncovered->len == 0)
            return;
    }
    img_map_set(variables, "CUDA_HOME", "/usr/local/cuda");
    img_map_set(variables, "TORCH_CUDA_ARCH_LIST", list);
}

static void gather_variables(const ImgComposer *composer, const GPtrArray *installs,
                             const ImgRequested *requested, ImgMap *variables, ImgMap *paths)
{
    const ImgSpec *spec = composer->spec;
    gboolean parent_has_compiler =
        spec->entry->inherits && !img_providers_are_slim(composer->workspace, spec->parent);
    if (!parent_has_compiler && !img_providers_are_slim(composer->workspace, spec)) {
        img_map_set(variables, "CC", "/usr/bin/gcc");
        img_map_set(variables, "CXX", "/usr/bin/g++");
    }
    if (img_spec_version(spec, "cuda"))
        add_cuda_variables(composer, variables);

    /* Clang is the compiler where both are named, even if it came as a step and gcc as a part. */
    for (int clang = 0; clang <= 1; clang++) {
        img_foreach (const ImgInstall *, install, installs) {
            if (install->is_inherited || img_text_is(install->role, "clang") != clang)
                continue;
            img_map_update(variables, install->env);
            put_ahead(paths, install->paths);
        }
    }
    g_autoptr(ImgMap) users_paths = img_composer_paths(composer);
    put_ahead(paths, users_paths);
    img_map_update(variables, requested->env);
    img_map_update(variables, composer->spec->entry->env);
}

/* An image whose only variables name the system's own compiler loses nothing that matters. */
void img_components_add_login(const ImgComposer *composer, const GPtrArray *installs,
                              const ImgRequested *requested)
{
    g_autoptr(ImgMap) variables = img_map_new(), paths = img_map_new();
    gather_variables(composer, installs, requested, variables, paths);
    img_map_update(variables, paths);
    g_autoptr(ImgList) names = img_map_keys(variables);
    gboolean matters =
        img_spec_has_gpu_code(composer->spec) || img_installs_find(installs, "python");
    img_map_each (variables, variable)
        matters |= !img_text_matches("/usr/bin/g(cc|\\+\\+)", variable->text);
    if (matters)
        img_login_add(composer, names);
}

void img_components_add_variables(const ImgComposer *composer, const GPtrArray *installs,
                                  const ImgRequested *requested)
{
    g_autoptr(ImgMap) variables = img_map_new(), paths = img_map_new();
    img_map_set(variables, "BUILD_ENVIRONMENT", composer->spec->name);
    gather_variables(composer, installs, requested, variables, paths);
    img_steps_add_pairs(composer->recipe->steps, IMG_STEP_ENV, variables, paths,
                        composer->recipe->escape);
    const ImgEntry *entry = composer->spec->entry;
    if (entry->environment)
        img_secrets_warn(composer->recipe->problems, entry, entry->environment->file,
                         requested->env);
    if (img_map_size(requested->env) > 0)
        img_composer_add_input(composer, "variables of the environment", "%m", requested->env);
}

/* Gives the image's variables to the script of @install, which runs before they are set. The
 * image's name is left out, so that other images can share the step. */
static void lend_variables(const ImgComposer *composer, const GPtrArray *installs,
                           const ImgRequested *requested, ImgInstall *install)
{
    g_autoptr(ImgMap) variables = img_map_new(), paths = img_map_new();
    gather_variables(composer, installs, requested, variables, paths);
    install->lent = img_list_new();
    img_map_each (variables, variable)
        img_list_addf(install->lent, "%s=%s", variable->key, variable->text);
    img_map_each (paths, path)
        img_list_addf(install->lent, "%s+=%s", path->key, path->text);
}

static void add_step(ImgScripts *scripts, ImgInstall *install)
{
    const ImgComposer *composer = scripts->composer;
    g_autoptr(ImgFileSet) files = img_fileset_new();
    ImgRecipe *recipe = composer->recipe;
    img_scripts_add(scripts, install, files, recipe->steps);
    img_fileset_add_all(recipe->context, files);
    recipe->has_own_steps |= install->component->has_own_script;
    gsize end = recipe->steps->len;
    if (install->kind == IMG_INSTALL_STEP)
        g_array_append_val(recipe->step_ends, end);

    g_autofree char *input = g_strconcat("component ", install->id, NULL);
    g_autofree char *described = img_install_canonical(install);
    g_autoptr(ImgMap) ids = img_fileset_ids(files);
    img_composer_add_input(composer, input, "[%r,%m]", described, ids);
}

/* A part is built on whichever image's base first needs it, so the base is not in its key. */
static ImgPart *part_new(ImgScripts *scripts, ImgInstall *install, const ImgPin *micromamba)
{
    const ImgComposer *composer = scripts->composer;
    ImgPart *part =
        img_new(ImgPart, .id = g_strdup(install->id), .steps = img_steps_new(),
                .context = img_fileset_new(), .is_own = install->component->has_own_script);

    g_autofree char *stage = g_strconcat("make-", part->id, NULL);
    img_steps_addf(part->steps, IMG_STEP_FROM, "base AS %s", stage);
    /* The label comes first. The classic builder's cache follows the newest match for a line, so a
     * part that began as the steps do would cut them off from theirs. */
    img_steps_add(part->steps, IMG_STEP_LABEL, NULL, IMG_SCAFFOLD_LABEL);
    img_steps_add(part->steps, IMG_STEP_USER, NULL, "root");
    img_steps_add(part->steps, IMG_STEP_COPY, NULL, "runtime /opt/imgctl");
    img_steps_add_copy_from(part->steps, "micromamba", "/bin/micromamba /opt/imgctl/micromamba");
    ImgPackageStep *step = img_scripts_add(scripts, install, part->context, part->steps);
    if (step)
        step->part = part;
    img_steps_addf(part->steps, IMG_STEP_FROM, "scratch AS part-%s", part->id);
    img_steps_add_copy_from(part->steps, stage, "/out/ /");

    g_autofree char *stages = img_steps_text(part->steps, part->steps->len);
    g_autoptr(ImgMap) ids = img_fileset_ids(part->context);
    gboolean on_base = install->uses_base || (step && step->set && step->set->on_base);
    part->key = img_recipe_key("{?'base':%s,'files':%m,'micromamba':%s,'platform':%s,'stages':%s}",
                               on_base ? img_pin_identity(composer->sources->base) : NULL, ids,
                               micromamba->manifest, composer->spec->platform_name, stages);
    return part;
}

static gboolean add_part(ImgScripts *scripts, ImgInstall *install, GError **error)
{
    const ImgComposer *composer = scripts->composer;
    const ImgPin *micromamba = composer->sources->pin(
        composer->workspace->settings->bases.micromamba, FALSE, composer->sources->data, error);
    if (!micromamba)
        return FALSE;
    img_map_put(composer->recipe->pins, "micromamba", img_pin_ref(micromamba));

    ImgPart *part = part_new(scripts, install, micromamba);
    g_ptr_array_add(composer->recipe->parts, part);
    g_autofree char *stage = g_strconcat("part-", part->id, NULL);
    img_steps_add_copy_from(composer->recipe->steps, stage, "/ /")->part = part;
    g_autofree char *input = g_strconcat("component ", part->id, NULL);
    g_autofree char *described = img_install_canonical(install);
    img_composer_add_input(composer, input, "[%r,%s]", described, part->key);
    return TRUE;
}

static gboolean has_steps(const GPtrArray *installs)
{
    img_foreach (const ImgInstall *, install, installs) {
        if (install->kind != IMG_INSTALL_PART && !install->is_inherited)
            return TRUE;
    }
    return FALSE;
}

gboolean img_components_add(const ImgComposer *composer, const GPtrArray *installs,
                            const ImgRequested *requested, const ImgList *activation,
                            GError **error)
{
    ImgSteps *steps = composer->recipe->steps;
    /* A new value for this argument makes the engine run the steps again. */
    img_steps_add(steps, IMG_STEP_ARG, NULL, "IMGCTL_REFRESH");
    if (has_steps(installs))
        img_steps_add(steps, IMG_STEP_COPY, NULL, "runtime/step.sh /opt/imgctl/");
    g_autoptr(ImgList) asked = img_list_new();
    ImgScripts scripts = {composer, requested, activation, asked};
    gboolean ldconfig = FALSE, lacks_activation = activation != NULL;
    img_foreach (ImgInstall *, install, installs) {
        const char *name = install->role;
        if (install->is_inherited)
            continue;
        if (lacks_activation && install->kind == IMG_INSTALL_LATE_STEP) {
            img_activation_install(composer);
            lacks_activation = FALSE;
        }
        if (img_text_is(name, IMG_ENTRY_APT) && !img_additions_add_apt_files(composer, error))
            return FALSE;
        if (img_text_is(name, IMG_ENTRY_PIP))
            lend_variables(composer, installs, requested, install);
        if (install->kind != IMG_INSTALL_PART)
            add_step(&scripts, install);
        else if (!add_part(&scripts, install, error))
            return FALSE;
        ldconfig |= install->component->ldconfig;
    }
    if (lacks_activation)
        img_activation_install(composer);
    g_autoptr(ImgList) words = img_list_of("ldconfig");
    if (ldconfig)
        img_steps_add_words(steps, IMG_STEP_RUN, NULL, words);
    return TRUE;
}
