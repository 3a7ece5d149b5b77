/* A recipe assembled from Dockerfile.base and components. */
#include "core/text.h"
#include "recipe/component.h"
#include "recipe/dockerfile.h"
#include "recipe/recipe.h"
#include "spec/gpus.h"

static void append_install(GString *text, const json_t *component, gboolean has_files,
                           const char *script)
{
    const char *name = img_json_text(component, "name");
    if (has_files)
        g_string_append_printf(text, "COPY components/%s /opt/imgctl/components/%s\n", name, name);
    img_dockerfile_run(text, json_object_get(component, "variables"), script, name);
}

static void add_step(const ImgDraft *draft, const json_t *component, GString *body)
{
    ImgRecipe *recipe = draft->recipe;
    g_autoptr(ImgFileSet) files = img_fileset_new();
    append_install(body, component, img_component_add_files(draft->workspace, component, files),
                   "step.sh");
    img_fileset_add_all(recipe->context, files);
    if (img_json_is(component, "kind", "step"))
        json_array_append_new(recipe->prefixes, json_integer((json_int_t)body->len));
    g_autofree char *input = g_strconcat("component ", img_json_text(component, "id"), NULL);
    img_recipe_add_input(recipe, input, json_pack("[Oo]", component, img_recipe_file_ids(files)));
}

/* A part is built on whichever image's base first needs it, so the base is not in its key. */
static gboolean add_part(const ImgDraft *draft, const json_t *component, GString *body,
                         GError **error)
{
    ImgRecipe *recipe = draft->recipe;
    json_t *micromamba = draft->pin(
        img_json_text(draft->workspace->settings, "bases", "micromamba"), draft->data, error);
    if (!micromamba)
        return FALSE;
    json_object_set(recipe->pins, "micromamba", micromamba);

    ImgPart *part = g_new0(ImgPart, 1);
    g_ptr_array_add(recipe->parts, part);
    part->id = g_strdup(img_json_text(component, "id"));
    part->context = img_fileset_new();
    GString *stages = g_string_new(NULL);
    /* The label comes first. The classic builder's cache follows the newest match for a line, so a
     * part that began as the steps do would cut them off from theirs. */
    g_string_printf(
        stages,
        "FROM base AS make-%s\nLABEL imgctl.scaffold=1\nUSER root\nCOPY runtime /opt/imgctl\n"
        "COPY --from=micromamba /bin/micromamba /opt/imgctl/micromamba\n",
        part->id);
    append_install(stages, component,
                   img_component_add_files(draft->workspace, component, part->context), "part.sh");
    g_string_append_printf(stages, "FROM scratch AS part-%s\nCOPY --from=make-%s /out/ /\n",
                           part->id, part->id);
    part->stages = g_string_free(stages, FALSE);
    g_autoptr(json_t) all = json_pack(
        "{ss ss so sO sO*}", "stages", part->stages, "platform", draft->spec->platform, "files",
        img_recipe_file_ids(part->context), "micromamba", json_object_get(micromamba, "manifest"),
        "base",
        img_json_flag(component, "uses_base") ? json_object_get(draft->base, "manifest") : NULL);
    part->key = img_recipe_key(all);

    g_string_append_printf(body, "COPY --from=part-%s / /\n", part->id);
    g_autofree char *input = g_strconcat("component ", part->id, NULL);
    img_recipe_add_input(recipe, input, json_pack("[Os]", component, part->key));
    return TRUE;
}

static gboolean add_components(const ImgDraft *draft, const json_t *components, GString *body,
                               GError **error)
{
    /* A new value for this argument makes the engine run the steps again. */
    g_string_append(body, "ARG IMGCTL_REFRESH\nCOPY runtime/step.sh /opt/imgctl/\n");
    gboolean ldconfig = FALSE;
    img_json_each (components, component) {
        if (!img_json_is(component, "kind", "part"))
            add_step(draft, component, body);
        else if (!add_part(draft, component, body, error))
            return FALSE;
        ldconfig |= img_json_flag(component, "ldconfig");
    }
    if (ldconfig)
        g_string_append(body, "RUN [\"ldconfig\"]\n");
    return TRUE;
}

static void apply_component(json_t *variables, json_t *paths, const json_t *component)
{
    json_object_update(variables, json_object_get(component, "env"));
    img_json_each_member (json_object_get(component, "paths"), name, folders) {
        const char *behind = img_json_text(paths, name);
        img_json_setf(paths, name, "%s%s%s", json_string_value(folders), behind ? ":" : "",
                      behind ? behind : "");
    }
}

static void add_environment(const ImgDraft *draft, const json_t *components, GString *body)
{
    const ImgSpec *spec = draft->spec;
    g_autoptr(json_t) paths = json_object();
    g_autoptr(json_t) variables = json_pack("{ss ss ss}", "BUILD_ENVIRONMENT", spec->name, "CC",
                                            "/usr/bin/gcc", "CXX", "/usr/bin/g++");
    const char *cuda = img_spec_version(spec, "cuda");
    if (cuda) {
        const json_t *cudas = draft->workspace->cudas,
                     *row = img_gpus_cuda_row(draft->workspace, cuda);
        const char *usual = img_json_text(
            row ? row : json_array_get(cudas, json_array_size(cudas) - 1), "arch_list");
        img_json_set(variables, "CUDA_HOME", "/usr/local/cuda");
        img_json_set(variables, "TORCH_CUDA_ARCH_LIST",
                     img_text_or(img_json_text(spec->entry, "arch_list"), img_text_or(usual, "")));
    }
    /* Clang is the compiler where both are named, even if it came as a step and gcc as a part. */
    for (int clang = 0; clang <= 1; clang++) {
        img_json_each (components, component) {
            if (img_json_is(component, "name", "clang") == clang)
                apply_component(variables, paths, component);
        }
    }
    g_autoptr(json_t) users = json_pack("{so}", "paths", img_recipe_paths(spec));
    apply_component(variables, paths, users);
    json_object_update(variables, json_object_get(spec->entry, "env"));
    img_dockerfile_assign(body, "ENV", variables, paths);
}

/* The parts that the user should own are made for the installed user, jenkins. Any other is handed
 * them just before the last USER line, where it is sure to exist. That costs a copy of them. */
static void hand_over(const ImgDraft *draft, const json_t *components, const char *user_line,
                      GString *body)
{
    g_auto(GStrv) user = img_text_capture("(?i)USER\\s+(\\S+)", user_line);
    if (!user || img_text_matches("(root|0)(:.*)?", user[0]) ||
        (img_text_is(user[0], "jenkins") && !draft->workspace->own_user))
        return;
    g_autoptr(json_t) folders = json_array();
    img_json_each (components, component) {
        if (img_json_flag(draft->workspace->components, img_json_text(component, "name"), "owned"))
            json_array_append(folders, img_json_get(component, "variables", "PREFIX"));
    }
    g_autofree char *words = img_text_shell_words(folders);
    if (!*words)
        return;
    g_string_append_printf(body, "USER root\nRUN chown -hR %s %s\n", user[0], words);
    img_recipe_add_input(draft->recipe, "owner of the environment",
                         json_pack("[sO]", user[0], folders));
}

static const json_t *last_user_line(const json_t *lines)
{
    const json_t *last = NULL;
    img_json_each (lines, line) {
        if (img_text_matches("(?i)\\s*USER\\s.*", json_string_value(line)))
            last = line;
        else if (img_text_matches("\\s*@COMPONENTS@\\s*", json_string_value(line)))
            last = NULL;
    }
    return last;
}

gboolean img_recipe_from_components(const ImgDraft *draft, GError **error)
{
    ImgRecipe *recipe = draft->recipe;
    const char *skeleton = img_fileset_text(draft->workspace->files, "Dockerfile.base", error);
    g_autoptr(json_t) components =
        skeleton ? img_components_choose(draft->workspace, draft->spec, draft->base, error) : NULL;
    if (!components)
        return FALSE;
    if (!img_text_matches("(?m).*^\\s*@COMPONENTS@\\s*$.*^\\s*@ENVIRONMENT@\\s*$.*", skeleton))
        return img_fail(
            error, IMG_ERROR_INVALID,
            "Dockerfile.base needs a line @COMPONENTS@ and, after it, a line @ENVIRONMENT@");
    json_object_set(recipe->pins, "base", draft->base);
    json_object_update(recipe->arguments, json_object_get(draft->spec->entry, "args"));

    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(json_t) lines = img_text_words(skeleton, "\n");
    const json_t *user_line = last_user_line(lines);
    json_t *kept = json_array();
    gboolean whole = TRUE;
    img_json_each (lines, each) {
        g_autofree char *line = g_strstrip(g_strdup(json_string_value(each)));
        if (*line == '#' || !*line)
            continue;
        img_json_add(kept, line);
        if (each == user_line)
            hand_over(draft, components, line, body);
        if (img_text_is(line, "@COMPONENTS@"))
            whole = whole && add_components(draft, components, body, error);
        else if (img_text_is(line, "@ENVIRONMENT@"))
            add_environment(draft, components, body);
        else
            g_string_append_printf(body, "%s%s\n",
                                   g_ascii_isspace(*json_string_value(each)) ? " " : "", line);
    }
    img_recipe_add_input(recipe, "Dockerfile.base", kept);
    recipe->body = g_string_free(g_steal_pointer(&body), FALSE);
    return whole;
}
