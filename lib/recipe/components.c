#include "recipe/components.h"

#include "core/text.h"
#include "recipe/activation.h"
#include "recipe/additions.h"
#include "recipe/environment.h"
#include "recipe/scripts.h"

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
    ImgPart *part = g_new(ImgPart, 1);
    *part = (ImgPart){.id = g_strdup(install->id),
                      .steps = img_steps_new(),
                      .context = img_fileset_new(),
                      .is_own = install->component->has_own_script};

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
    g_autofree char *platform = img_platform_format(composer->spec->platform);
    gboolean on_base = install->uses_base || (step && step->set && step->set->on_base);
    part->key = img_recipe_key("{?'base':%s,'files':%m,'micromamba':%s,'platform':%s,'stages':%s}",
                               on_base ? img_pin_identity(composer->sources->base) : NULL, ids,
                               micromamba->manifest, platform, stages);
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
    ImgScripts scripts = {composer, requested, activation, asked, NULL};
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
            img_environment_lend(composer, installs, requested, install);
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
