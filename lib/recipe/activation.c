#include "recipe/activation.h"

#include "core/text.h"

#define SCRIPT "runtime/activate.sh"

/* Python and pip alone bring no script, and a parent has recorded its own. */
static gboolean is_needed(const ImgEntry *entry, const GPtrArray *installs,
                          const ImgRequested *requested, const char *prefix)
{
    gboolean needed = requested->channels->len > 0 || img_count(entry->run) > 0;
    img_foreach (const ImgInstall *, install, installs) {
        gboolean is_users = install->component->has_own_script && !install->is_inherited;
        needed |= is_users &&
                  (install->kind == IMG_INSTALL_LATE_STEP || img_text_is(install->role, "python"));
    }
    img_map_each (entry->files, file)
        needed |= g_str_has_prefix(file->key, prefix);
    img_map_each (entry->copy, copy)
        needed |= g_str_has_prefix(copy->key, prefix);
    return needed;
}

/* The variables that the catalog has set, in its entry or by a token. */
static char *list_kept(const ImgEntry *entry, const GPtrArray *installs,
                       const ImgRequested *requested)
{
    g_autoptr(ImgMap) set = img_map_copy(entry->env);
    img_map_update(set, requested->env);
    img_foreach (const ImgInstall *, install, installs)
        img_map_update(set, install->env);
    g_autoptr(ImgList) names = img_map_keys(set), sorted = img_list_sorted(names, strcmp);
    return img_list_join(sorted, ",");
}

ImgList *img_activation_words(const ImgComposer *composer, const GPtrArray *installs,
                              const ImgRequested *requested)
{
    const ImgEntry *entry = composer->spec->entry;
    const ImgInstall *python = img_installs_find(installs, "python");
    const char *prefix = python ? img_map_get(python->variables, "PREFIX") : NULL;
    if (!prefix || composer->spec->has_venv || !is_needed(entry, installs, requested, prefix))
        return NULL;
    g_autofree char *kept = list_kept(entry, installs, requested);
    return img_list_of("bash", "-p", "/opt/imgctl/activate.sh", prefix, kept);
}

void img_activation_install(const ImgComposer *composer)
{
    const ImgFile *script = img_fileset_get(composer->workspace->files, "images/" SCRIPT);
    img_fileset_add(composer->recipe->context, SCRIPT, script);
    img_composer_add_input(composer, "activation of conda", "%s", script->blob);
    img_steps_add(composer->recipe->steps, IMG_STEP_COPY, NULL, SCRIPT " /opt/imgctl/")
        ->stands_alone = TRUE;
}

void img_activation_record(const ImgList *words, const char *user, ImgSteps *steps)
{
    g_autoptr(ImgList) all = img_list_copy(words);
    img_list_add(all, "--record");
    img_list_add(all, user);
    img_steps_add(steps, IMG_STEP_USER, NULL, "root");
    img_steps_add_words(steps, IMG_STEP_RUN, NULL, all)->records_activation = TRUE;
    img_steps_add(steps, IMG_STEP_USER, NULL, user);
}
