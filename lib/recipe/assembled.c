/* A recipe assembled from Dockerfile.base and components. */
#include "core/text.h"
#include "recipe/dockerfile.h"
#include "recipe/draft.h"
#include "recipe/install.h"
#include "spec/gpus.h"

#define COMPONENTS_LINE "@COMPONENTS@"
#define ENVIRONMENT_LINE "@ENVIRONMENT@"

/* Adds the files of @install to @files, and what runs it to @text. */
static void append_install(const ImgDraft *draft, const ImgInstall *install, ImgFileSet *files,
                           GString *text)
{
    const char *name = install->component->name;
    if (img_install_add_files(draft->workspace, install, files))
        g_string_append_printf(text, "COPY components/%s /opt/imgctl/components/%s\n", name, name);
    img_dockerfile_run(text, install->variables,
                       install->kind == IMG_INSTALL_PART ? "part.sh" : "step.sh", name);
}

static void add_step(const ImgDraft *draft, const ImgInstall *install, GString *body)
{
    g_autoptr(ImgFileSet) files = img_fileset_new();
    append_install(draft, install, files, body);
    img_fileset_add_all(draft->recipe->context, files);
    if (install->kind == IMG_INSTALL_STEP)
        g_array_append_val(draft->recipe->step_ends, body->len);

    g_autofree char *input = g_strconcat("component ", install->id, NULL);
    g_autofree char *described = img_install_canonical(install);
    g_autoptr(ImgMap) ids = img_fileset_ids(files);
    img_draft_add_input(draft, input, "[%r,%m]", described, ids);
}

/* A part is built on whichever image's base first needs it, so the base is not in its key. */
static ImgPart *part_new(const ImgDraft *draft, const ImgInstall *install, const ImgPin *micromamba)
{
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
    append_install(draft, install, part->context, stages);
    g_string_append_printf(stages, "FROM scratch AS part-%s\nCOPY --from=make-%s /out/ /\n",
                           part->id, part->id);
    part->stages = g_string_free(stages, FALSE);

    g_autoptr(ImgMap) ids = img_fileset_ids(part->context);
    g_autofree char *platform = img_platform_format(draft->spec->platform);
    part->key = img_recipe_key("{?'base':%s,'files':%m,'micromamba':%s,'platform':%s,'stages':%s}",
                               install->uses_base ? draft->sources->base->manifest : NULL, ids,
                               micromamba->manifest, platform, part->stages);
    return part;
}

static gboolean add_part(const ImgDraft *draft, const ImgInstall *install, GString *body,
                         GError **error)
{
    const ImgPin *micromamba = draft->sources->pin(draft->workspace->settings->bases.micromamba,
                                                   FALSE, draft->sources->data, error);
    if (!micromamba)
        return FALSE;
    img_map_put(draft->recipe->pins, "micromamba", img_pin_ref(micromamba));

    ImgPart *part = part_new(draft, install, micromamba);
    g_ptr_array_add(draft->recipe->parts, part);
    g_string_append_printf(body, "COPY --from=part-%s / /\n", part->id);
    g_autofree char *input = g_strconcat("component ", part->id, NULL);
    g_autofree char *described = img_install_canonical(install);
    img_draft_add_input(draft, input, "[%r,%s]", described, part->key);
    return TRUE;
}

static gboolean add_components(const ImgDraft *draft, const GPtrArray *installs, GString *body,
                               GError **error)
{
    /* A new value for this argument makes the engine run the steps again. */
    g_string_append(body, "ARG IMGCTL_REFRESH\nCOPY runtime/step.sh /opt/imgctl/\n");
    gboolean ldconfig = FALSE;
    img_foreach (const ImgInstall *, install, installs) {
        if (install->kind != IMG_INSTALL_PART)
            add_step(draft, install, body);
        else if (!add_part(draft, install, body, error))
            return FALSE;
        ldconfig |= install->component->ldconfig;
    }
    if (ldconfig)
        g_string_append(body, "RUN [\"ldconfig\"]\n");
    return TRUE;
}

static void put_ahead(ImgMap *paths, const ImgMap *more)
{
    img_map_each (more, variable)
        img_map_put(paths, variable->key,
                    g_strjoin(":", variable->text, img_map_get(paths, variable->key), NULL));
}

static const char *choose_arch_list(const ImgDraft *draft, const char *cuda)
{
    const ImgCudaRelease *release = img_gpus_cuda_release(draft->workspace, cuda);
    if (!release)
        release = img_gpus_newest_release(draft->workspace);
    const char *usual = release ? release->arch_list : NULL;
    return img_text_or(draft->spec->entry->arch_list, img_text_or(usual, ""));
}

static void add_environment(const ImgDraft *draft, const GPtrArray *installs, GString *body)
{
    const ImgSpec *spec = draft->spec;
    g_autoptr(ImgMap) variables = img_map_new(), paths = img_map_new();
    img_map_set(variables, "BUILD_ENVIRONMENT", spec->name);
    img_map_set(variables, "CC", "/usr/bin/gcc");
    img_map_set(variables, "CXX", "/usr/bin/g++");
    const char *cuda = img_spec_version(spec, "cuda");
    if (cuda) {
        img_map_set(variables, "CUDA_HOME", "/usr/local/cuda");
        img_map_set(variables, "TORCH_CUDA_ARCH_LIST", choose_arch_list(draft, cuda));
    }

    /* Clang is the compiler where both are named, even if it came as a step and gcc as a part. */
    for (int clang = 0; clang <= 1; clang++) {
        img_foreach (const ImgInstall *, install, installs) {
            if (img_text_is(install->component->name, "clang") != clang)
                continue;
            img_map_update(variables, install->env);
            put_ahead(paths, install->paths);
        }
    }
    g_autoptr(ImgMap) users_paths = img_draft_paths(draft);
    put_ahead(paths, users_paths);
    img_map_update(variables, spec->entry->env);
    img_dockerfile_assign(body, "ENV", variables, paths);
}

/* The parts that the user should own are made for the installed user, jenkins. Any other is handed
 * them just before the last USER line, where it is sure to exist. That costs a copy of them. */
static void hand_over(const ImgDraft *draft, const GPtrArray *installs, const char *user_line,
                      GString *body)
{
    g_auto(GStrv) user = img_text_capture("(?i)USER\\s+(\\S+)", user_line);
    if (!user || img_text_matches("(root|0)(:.*)?", user[0]))
        return;
    if (img_text_is(user[0], "jenkins") && !draft->workspace->own_user)
        return;

    g_autoptr(ImgList) folders = img_list_new();
    img_foreach (const ImgInstall *, install, installs) {
        if (install->component->owned)
            img_list_add(folders, img_map_get(install->variables, "PREFIX"));
    }
    if (folders->len == 0)
        return;
    g_autofree char *words = img_list_for_shell(folders);
    g_string_append_printf(body, "USER root\nRUN chown -hR %s %s\n", user[0], words);
    img_draft_add_input(draft, "owner of the environment", "[%s,%l]", user[0], folders);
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

static Skeleton read_skeleton(const char *text)
{
    Skeleton skeleton = {img_list_new(), g_string_new(NULL), G_MAXSIZE};
    g_autoptr(ImgList) lines = img_list_split(text, "\n");
    img_foreach (char *, line, lines) {
        gboolean indented = g_ascii_isspace(*line);
        g_strchug(line);
        if (*line == '#' || !*line)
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

gboolean img_draft_from_components(const ImgDraft *draft, GError **error)
{
    ImgRecipe *recipe = draft->recipe;
    const char *text = img_fileset_text(draft->workspace->files, "Dockerfile.base", error);
    if (!text)
        return FALSE;
    g_autoptr(GPtrArray) installs =
        img_installs_choose(draft->workspace, draft->spec, draft->sources->base, error);
    if (!installs)
        return FALSE;
    g_auto(Skeleton) skeleton = read_skeleton(text);
    if (!has_both_slots(&skeleton))
        return img_fail(error, IMG_ERROR_INVALID,
                        "Dockerfile.base needs a line " COMPONENTS_LINE
                        " and, after it, a line " ENVIRONMENT_LINE);

    img_map_put(recipe->pins, "base", img_pin_ref(draft->sources->base));
    recipe->origin = draft->sources->base;
    img_map_update(recipe->arguments, draft->spec->entry->args);
    g_autoptr(GString) body = g_string_new(NULL);
    img_list_each (skeleton.lines, line) {
        if (line_index == skeleton.last_user)
            hand_over(draft, installs, line, body);
        if (img_text_is(line, ENVIRONMENT_LINE))
            add_environment(draft, installs, body);
        else if (!img_text_is(line, COMPONENTS_LINE))
            g_string_append_printf(body, "%s%s\n", skeleton.indented->str[line_index] ? " " : "",
                                   line);
        else if (!add_components(draft, installs, body, error))
            return FALSE;
    }
    img_draft_add_input(draft, "Dockerfile.base", "%l", skeleton.lines);
    recipe->body = g_string_free(g_steal_pointer(&body), FALSE);
    return TRUE;
}
