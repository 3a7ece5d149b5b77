/* A recipe made of Dockerfile.base, with the entry's components and variables in its two slots. */
#include "core/text.h"
#include "recipe/activation.h"
#include "recipe/additions.h"
#include "recipe/agreement.h"
#include "recipe/components.h"
#include "recipe/dockerfile.h"
#include "recipe/projects.h"

#define COMPONENTS_LINE "@COMPONENTS@"
#define ENVIRONMENT_LINE "@ENVIRONMENT@"

/* Reads Dockerfile.base, without its comments and empty lines. An image that inherits has had all
 * but the slots and the USER lines from its parent. */
static ImgSteps *read_skeleton(const ImgComposer *composer, const char *text)
{
    gboolean inherits = composer->spec->entry->inherits;
    g_autoptr(ImgList) lines = img_list_split(text, "\n");
    g_autoptr(ImgList) bare = inherits ? img_list_of("FROM base") : img_list_new();
    g_autoptr(ImgList) kept = img_list_copy(bare);
    img_foreach (char *, line, lines) {
        const char *indent = g_ascii_isspace(*line) ? " " : "";
        g_strstrip(line);
        composer->recipe->has_own_steps |= img_text_matches("(?i)(RUN|COPY|ADD)(\\s.*)?", line);
        if (*line == '#' || !*line)
            continue;
        if (inherits && !img_text_matches("(?i)USER\\s.*|@\\w+@", line))
            continue;
        img_list_add(bare, line);
        img_list_addf(kept, "%s%s", indent, line);
    }
    img_composer_add_input(composer, "Dockerfile.base", "%l", bare);
    g_autofree char *dockerfile = img_list_join(kept, "\n");
    return img_dockerfile_read(dockerfile);
}

static gboolean is_slot(const ImgStep *step, const char *slot)
{
    g_autofree char *line = g_strstrip(g_strdup(step->text));
    return img_text_is(line, slot);
}

static gboolean has_both_slots(const ImgSteps *skeleton)
{
    gboolean has_components = FALSE;
    img_foreach (const ImgStep *, step, skeleton) {
        if (has_components && is_slot(step, ENVIRONMENT_LINE))
            return TRUE;
        has_components |= is_slot(step, COMPONENTS_LINE);
    }
    return FALSE;
}

/* The last USER after the components, or NULL. */
static const ImgStep *find_last_user(const ImgSteps *skeleton)
{
    const ImgStep *last = NULL;
    img_foreach (const ImgStep *, step, skeleton) {
        if (step->kind == IMG_STEP_USER)
            last = step;
        else if (is_slot(step, COMPONENTS_LINE))
            last = NULL;
    }
    return last;
}

/* The slot for the environment, or the last ENV after it in its stage. */
static const ImgStep *find_end_of_variables(const ImgSteps *skeleton)
{
    const ImgStep *last = NULL;
    img_foreach (const ImgStep *, step, skeleton) {
        if (last && step->kind == IMG_STEP_FROM)
            break;
        if (is_slot(step, ENVIRONMENT_LINE) || (last && step->kind == IMG_STEP_ENV))
            last = step;
    }
    return last;
}

static ImgList *find_owned(const GPtrArray *installs, gboolean with_inherited)
{
    ImgList *folders = img_list_new();
    img_foreach (const ImgInstall *, install, installs) {
        if (install->component->owned && (with_inherited || !install->is_inherited))
            img_list_add(folders, img_map_get(install->variables, "PREFIX"));
    }
    return folders;
}

/* The parts that the user should own are made for the installed user, jenkins. Any other is handed
 * them just before the last USER line, where it is sure to exist. That costs a copy of them. */
static void hand_over(const ImgComposer *composer, const char *user, const ImgList *folders)
{
    if (folders->len == 0 || img_text_matches("(root|0)(:.*)?", user))
        return;
    if (img_text_is(user, "jenkins") && !composer->workspace->own_user)
        return;
    g_autofree char *words = img_list_for_shell(folders);
    img_steps_add(composer->recipe->steps, IMG_STEP_USER, NULL, "root");
    img_steps_addf(composer->recipe->steps, IMG_STEP_RUN, "chown -hR %s %s", user, words);
    img_composer_add_input(composer, "owner of the environment", "[%s,%l]", user, folders);
}

static gboolean fill_skeleton(const ImgComposer *composer, const ImgSteps *skeleton,
                              const ImgRequested *requested, GError **error)
{
    ImgSteps *steps = composer->recipe->steps;
    g_autoptr(GPtrArray) installs = img_installs_choose(composer->workspace, composer->spec,
                                                        composer->sources->base, requested, error);
    if (!installs)
        return FALSE;
    g_autoptr(ImgList) owned = find_owned(installs, TRUE), made = find_owned(installs, FALSE);
    g_autoptr(ImgList) activation = img_activation_words(composer, installs, requested);
    const ImgStep *last_user = find_last_user(skeleton);
    const char *entry_user = composer->spec->entry->user.name;
    const char *user = img_text_or(entry_user, last_user ? last_user->arguments : "root");
    const ImgStep *before_login = find_end_of_variables(skeleton);

    img_foreach (const ImgStep *, step, skeleton) {
        if (step == last_user && !entry_user)
            hand_over(composer, user, made);
        if (step == last_user && entry_user)
            img_steps_add(steps, IMG_STEP_USER, NULL, user);
        else if (is_slot(step, ENVIRONMENT_LINE))
            img_components_add_variables(composer, installs, requested);
        else if (!is_slot(step, COMPONENTS_LINE))
            img_steps_share(steps, step);
        else if (!img_components_add(composer, installs, requested, activation, error))
            return FALSE;
        if (step == before_login)
            img_components_add_login(composer, installs, requested);
    }
    if (entry_user && !last_user)
        img_steps_add(steps, IMG_STEP_USER, NULL, user);
    if (!img_additions_add(composer, user, owned, activation, error))
        return FALSE;
    img_composer_add_start(composer);
    return TRUE;
}

gboolean img_skeleton_compose(const ImgComposer *composer, GError **error)
{
    ImgRecipe *recipe = composer->recipe;
    const char *text = img_fileset_text(composer->workspace->files, "Dockerfile.base", error);
    if (!text)
        return FALSE;
    g_autoptr(ImgSteps) skeleton = read_skeleton(composer, text);
    if (!has_both_slots(skeleton))
        return img_fail(error, IMG_ERROR_INVALID,
                        "Dockerfile.base needs a line " COMPONENTS_LINE
                        " and, after it, a line " ENVIRONMENT_LINE);
    g_auto(ImgRequested) requested = {0};
    if (!img_requested_read(composer->workspace, composer->spec->entry, &requested, error) ||
        !img_composer_refuse_secrets(composer, requested.pip.files, ".", error) ||
        !img_composer_refuse_secrets(composer, requested.sources, ".", error))
        return FALSE;

    img_map_put(recipe->pins, "base", img_pin_ref(composer->sources->base));
    recipe->origin = composer->sources->base;
    img_map_update(recipe->arguments, composer->spec->entry->args);
    img_projects_note(composer, &requested);
    return fill_skeleton(composer, skeleton, &requested, error) &&
           img_agreement_check(composer, &requested, error);
}
