/* A recipe assembled from Dockerfile.base and components. */
#include "core/text.h"
#include "recipe/activation.h"
#include "recipe/additions.h"
#include "recipe/dockerfile.h"
#include "recipe/draft.h"
#include "recipe/environment.h"
#include "recipe/finish.h"
#include "recipe/install.h"
#include "recipe/runner.h"
#include "recipe/trailing.h"
#include "recipe/wrap.h"

#define COMPONENTS_LINE "@COMPONENTS@"
#define ENVIRONMENT_LINE "@ENVIRONMENT@"

static void add_step(ImgRunner *runner, ImgInstall *install, GString *body)
{
    const ImgDraft *draft = runner->draft;
    g_autoptr(ImgFileSet) files = img_fileset_new();
    img_runner_append(runner, install, files, body);
    img_fileset_add_all(draft->recipe->context, files);
    if (install->kind == IMG_INSTALL_STEP)
        g_array_append_val(draft->recipe->step_ends, body->len);

    g_autofree char *input = g_strconcat("component ", install->id, NULL);
    g_autofree char *described = img_install_canonical(install);
    g_autoptr(ImgMap) ids = img_fileset_ids(files);
    img_draft_add_input(draft, input, "[%r,%m]", described, ids);
}

/* A part is built on whichever image's base first needs it, so the base is not in its key. */
static ImgPart *part_new(ImgRunner *runner, ImgInstall *install, const ImgPin *micromamba)
{
    const ImgDraft *draft = runner->draft;
    ImgPart *part = g_new0(ImgPart, 1);
    part->id = g_strdup(install->id);
    part->context = img_fileset_new();

    /* The label comes first. The classic builder's cache follows the newest match for a line, so a
     * part that began as the steps do would cut them off from theirs. */
    GString *stages = g_string_new(NULL);
    g_string_printf(
        stages,
        "FROM base AS make-%s\nLABEL imgctl.scaffold=1\nUSER root\nCOPY runtime /opt/imgctl\n"
        "COPY --from=micromamba /bin/micromamba /opt/imgctl/micromamba\n",
        part->id);
    ImgPackageStep *step = img_runner_append(runner, install, part->context, stages);
    if (step)
        step->part = part;
    g_string_append_printf(stages, "FROM scratch AS part-%s\nCOPY --from=make-%s /out/ /\n",
                           part->id, part->id);
    part->stages = g_string_free(stages, FALSE);

    g_autoptr(ImgMap) ids = img_fileset_ids(part->context);
    g_autofree char *platform = img_platform_format(draft->spec->platform);
    gboolean on_base = install->uses_base || (step && step->set && step->set->on_base);
    part->key = img_recipe_key("{?'base':%s,'files':%m,'micromamba':%s,'platform':%s,'stages':%s}",
                               on_base ? img_pin_identity(draft->sources->base) : NULL, ids,
                               micromamba->manifest, platform, part->stages);
    return part;
}

static gboolean add_part(ImgRunner *runner, ImgInstall *install, GString *body, GError **error)
{
    const ImgDraft *draft = runner->draft;
    const ImgPin *micromamba = draft->sources->pin(draft->workspace->settings->bases.micromamba,
                                                   FALSE, draft->sources->data, error);
    if (!micromamba)
        return FALSE;
    img_map_put(draft->recipe->pins, "micromamba", img_pin_ref(micromamba));

    ImgPart *part = part_new(runner, install, micromamba);
    g_ptr_array_add(draft->recipe->parts, part);
    g_autofree char *copy = img_trailing_copy_line(part);
    g_string_append(body, copy);
    g_autofree char *input = g_strconcat("component ", part->id, NULL);
    g_autofree char *described = img_install_canonical(install);
    img_draft_add_input(draft, input, "[%r,%s]", described, part->key);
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

static gboolean add_components(const ImgDraft *draft, const GPtrArray *installs,
                               const ImgRequested *requested, const ImgList *activation,
                               GString *body, GError **error)
{
    /* A new value for this argument makes the engine run the steps again. */
    g_string_append(body, "ARG IMGCTL_REFRESH\n");
    if (has_steps(installs))
        g_string_append(body, "COPY runtime/step.sh /opt/imgctl/\n");
    g_auto(ImgRunner) runner = img_runner_start(draft, requested, activation);
    gboolean ldconfig = FALSE, lacks_activation = activation != NULL;
    img_foreach (ImgInstall *, install, installs) {
        const char *name = install->role;
        if (install->is_inherited)
            continue;
        if (lacks_activation && install->kind == IMG_INSTALL_LATE_STEP) {
            img_activation_install(draft, body);
            lacks_activation = FALSE;
        }
        if (img_text_is(name, IMG_ENTRY_APT) && !img_finish_add_apt_files(draft, body, error))
            return FALSE;
        if (img_text_is(name, IMG_ENTRY_PIP))
            img_environment_lend(draft, installs, requested, install);
        if (install->kind != IMG_INSTALL_PART)
            add_step(&runner, install, body);
        else if (!add_part(&runner, install, body, error))
            return FALSE;
        ldconfig |= install->component->ldconfig;
    }
    if (lacks_activation)
        img_activation_install(draft, body);
    if (ldconfig)
        g_string_append(body, "RUN [\"ldconfig\"]\n");
    return TRUE;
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
static void hand_over(const ImgDraft *draft, const char *user, const ImgList *folders,
                      GString *body)
{
    if (folders->len == 0 || img_text_matches("(root|0)(:.*)?", user))
        return;
    if (img_text_is(user, "jenkins") && !draft->workspace->own_user)
        return;
    g_autofree char *words = img_list_for_shell(folders);
    g_string_append_printf(body, "USER root\nRUN chown -hR %s %s\n", user, words);
    img_draft_add_input(draft, "owner of the environment", "[%s,%l]", user, folders);
}

/* Dockerfile.base, without its comments and empty lines. */
typedef struct {
    ImgList *lines;    /* Without the spaces around them. */
    GString *indented; /* A byte for each: whether it had any in front. */
    gsize last_user;   /* The index of the last USER line after the components, or G_MAXSIZE. */
} Skeleton;

static void skeleton_clear(Skeleton *skeleton)
{
    img_array_free(skeleton->lines);
    g_string_free(skeleton->indented, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Skeleton, skeleton_clear)

/* An image that @inherits has had all the rest from its parent. */
static Skeleton read_skeleton(const char *text, gboolean inherits)
{
    Skeleton skeleton = {img_list_new(), g_string_new(NULL), G_MAXSIZE};
    g_autoptr(ImgList) lines = img_list_split(text, "\n");
    img_foreach (char *, line, lines) {
        gboolean indented = g_ascii_isspace(*line);
        g_strchug(line);
        if (*line == '#' || !*line)
            continue;
        if (inherits && skeleton.lines->len == 0) {
            img_list_add(skeleton.lines, "FROM base");
            g_string_append_c(skeleton.indented, FALSE);
        }
        if (inherits && !img_text_matches("(?i)(USER\\s.*|@\\w+@\\s*)", line))
            continue;
        if (g_ascii_strncasecmp(line, "USER", 4) == 0 && g_ascii_isspace(line[4]))
            skeleton.last_user = skeleton.lines->len;
        if (img_text_is(g_strchomp(line), COMPONENTS_LINE))
            skeleton.last_user = G_MAXSIZE;
        img_list_add(skeleton.lines, line);
        g_string_append_c(skeleton.indented, (char)indented);
    }
    return skeleton;
}

static gboolean has_both_slots(const Skeleton *skeleton)
{
    gboolean has_components = FALSE;
    img_list_each (skeleton->lines, line) {
        if (has_components && img_text_is(line, ENVIRONMENT_LINE))
            return TRUE;
        has_components |= img_text_is(line, COMPONENTS_LINE);
    }
    return FALSE;
}

/* Who the image ends as, as a USER line has it. */
static char *choose_user(const ImgEntry *entry, const Skeleton *skeleton)
{
    if (entry->user.name)
        return g_strdup(entry->user.name);
    g_auto(GStrv) user =
        img_text_capture("(?i)USER\\s+(\\S+)", img_at(skeleton->lines, skeleton->last_user));
    return g_strdup(user ? user[0] : "root");
}

/* The entry's `files` and `run`. A command may install what has a script for @activation, so the
 * record comes after them. */
static gboolean add_contents(const ImgDraft *draft, const char *user, const ImgList *owned,
                             const ImgList *activation, GString *body, GError **error)
{
    g_autoptr(GString) contents = g_string_new(NULL);
    if (!img_finish_add_contents(draft, user, owned, contents, error))
        return FALSE;
    g_autofree char *activated = img_wrap_runs(contents->str, &(ImgWrapper){.words = activation});
    gsize start = body->len;
    g_string_append(body, activated);
    if (activation)
        img_activation_record(activation, user, body);
    img_additions_mark(draft, start, body->len);
    return TRUE;
}

static gboolean fill_skeleton(const ImgDraft *draft, const Skeleton *skeleton,
                              const ImgRequested *requested, GString *body, GError **error)
{
    const ImgEntry *entry = draft->spec->entry;
    g_autoptr(GPtrArray) installs =
        img_installs_choose(draft->workspace, draft->spec, draft->sources->base, requested, error);
    if (!installs)
        return FALSE;
    g_autoptr(ImgList) owned = find_owned(installs, TRUE), made = find_owned(installs, FALSE);
    g_autofree char *user = choose_user(entry, skeleton);
    g_autoptr(ImgList) activation = img_activation_words(draft, installs, requested);
    img_list_each (skeleton->lines, line) {
        if (line_index == skeleton->last_user && !entry->user.name)
            hand_over(draft, user, made, body);
        if (line_index == skeleton->last_user && entry->user.name)
            g_string_append_printf(body, "USER %s\n", user);
        else if (img_text_is(line, ENVIRONMENT_LINE))
            img_environment_append(draft, installs, requested, body);
        else if (!img_text_is(line, COMPONENTS_LINE))
            g_string_append_printf(body, "%s%s\n", skeleton->indented->str[line_index] ? " " : "",
                                   line);
        else if (!add_components(draft, installs, requested, activation, body, error))
            return FALSE;
    }
    if (entry->user.name && skeleton->last_user == G_MAXSIZE)
        g_string_append_printf(body, "USER %s\n", user);
    if (!add_contents(draft, user, owned, activation, body, error))
        return FALSE;
    img_draft_add_entrypoint(draft, body);
    return TRUE;
}

gboolean img_draft_from_components(const ImgDraft *draft, GError **error)
{
    ImgRecipe *recipe = draft->recipe;
    const char *text = img_fileset_text(draft->workspace->files, "Dockerfile.base", error);
    if (!text)
        return FALSE;
    g_auto(Skeleton) skeleton = read_skeleton(text, draft->spec->entry->inherits);
    if (!has_both_slots(&skeleton))
        return img_fail(error, IMG_ERROR_INVALID,
                        "Dockerfile.base needs a line " COMPONENTS_LINE
                        " and, after it, a line " ENVIRONMENT_LINE);
    g_auto(ImgRequested) requested = {0};
    if (!img_requested_read(draft->workspace, draft->spec->entry, &requested, error) ||
        !img_draft_refuse_secrets(draft, requested.pip.files, ".", error))
        return FALSE;

    img_map_put(recipe->pins, "base", img_pin_ref(draft->sources->base));
    recipe->origin = draft->sources->base;
    img_map_update(recipe->arguments, draft->spec->entry->args);
    g_autoptr(GString) body = g_string_new(NULL);
    if (!fill_skeleton(draft, &skeleton, &requested, body, error))
        return FALSE;
    img_draft_add_input(draft, "Dockerfile.base", "%l", skeleton.lines);
    recipe->body = g_string_free(g_steal_pointer(&body), FALSE);
    return TRUE;
}
