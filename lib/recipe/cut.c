#include "recipe/cut.h"

#include "core/text.h"
#include "recipe/cafile.h"
#include "recipe/dockerfile.h"
#include "recipe/recipe.h"

/* -1 if there is none of that name. */
static int find_stage(const ImgSteps *steps, const char *name)
{
    img_foreach (const ImgStep *, step, steps) {
        if (step->kind != IMG_STEP_FROM)
            continue;
        g_auto(GStrv) named = img_text_capture("(?i).*\\sAS\\s+(\\S+)", step->arguments);
        if (named && g_ascii_strcasecmp(named[0], name) == 0)
            return step->stage;
    }
    return -1;
}

static gboolean changes_files(const ImgStep *step)
{
    return step->kind == IMG_STEP_RUN || step->kind == IMG_STEP_COPY ||
           step->kind == IMG_STEP_ADD || step->kind == IMG_STEP_WORKDIR;
}

static const ImgStep *find_step(const ImgSteps *steps, const ImgStepPlace *place)
{
    const ImgStep *last = img_at(steps, steps->len - 1);
    if (!last || !place->is_known)
        return NULL;
    int stage = place->stage_number;
    if (stage < 0)
        stage = *place->stage_name ? find_stage(steps, place->stage_name) : last->stage;
    guint left = place->steps_after;
    for (guint i = steps->len; i-- > 0;) {
        const ImgStep *step = steps->pdata[i];
        if (step->kind == IMG_STEP_COMMENT || (place->in_stage && step->stage != stage))
            continue;
        if (place->files_only && !changes_files(step))
            continue;
        if (left-- == 0)
            return step->stage < 0 || step->kind == IMG_STEP_FROM ? NULL : step;
    }
    return NULL;
}

/* What the steps @before leave in force in @stage: its own, after those of the stage that it starts
 * from. */
static void gather(const ImgSteps *before, int stage, ImgMap *arguments, const ImgList **shell)
{
    img_foreach (const ImgStep *, step, before) {
        if (step->stage != stage)
            continue;
        if (step->kind == IMG_STEP_SHELL && step->words)
            *shell = step->words;
        if (step->kind != IMG_STEP_FROM && step->kind != IMG_STEP_ARG)
            continue;
        g_auto(GStrv) words = NULL;
        g_shell_parse_argv(step->arguments, NULL, &words, NULL);
        for (char **word = words; word && *word; word++) {
            g_auto(GStrv) declared = img_text_capture("([A-Za-z_]\\w*)(=.*)?", *word);
            int parent = step->kind == IMG_STEP_FROM ? find_stage(before, *word) : -1;
            if (parent >= 0 && parent < stage)
                gather(before, parent, arguments, shell);
            if (declared && step->kind == IMG_STEP_ARG)
                img_map_set(arguments, declared[0], declared[1]);
        }
    }
}

static void copy_mount(const char *options, ImgCut *cut, ImgSteps *before)
{
    g_autoptr(ImgMap) mount = img_map_new();
    g_autoptr(ImgList) pairs = img_list_split(options, ",");
    img_list_each (pairs, pair) {
        g_auto(GStrv) parts = img_text_capture("\"?(\\w+)=\"?(.*?)\"?", pair);
        if (parts && img_text_matches("src|source", parts[0]))
            img_map_set(mount, "source", parts[1]);
        else if (parts)
            img_map_set(mount, img_text_matches("dst|destination", parts[0]) ? "target" : parts[0],
                        parts[1]);
    }
    const char *type = img_text_or(img_map_get(mount, "type"), "bind");
    cut->lacks_secrets |= img_text_matches("secret|ssh", type);
    if (img_text_matches("cache|tmpfs", type) &&
        img_text_matches("/[^$]+", img_map_get(mount, "target")))
        img_list_add(cut->folders, img_map_get(mount, "target"));
    if (!img_text_is(type, "bind") || !img_map_get(mount, "target"))
        return;
    g_autoptr(ImgList) flags = img_list_new();
    if (img_map_get(mount, "from"))
        img_list_addf(flags, "--from=%s", img_map_get(mount, "from"));
    g_autoptr(ImgList) paths =
        img_list_of(img_text_or(img_map_get(mount, "source"), "."), img_map_get(mount, "target"));
    img_steps_add_words(before, IMG_STEP_COPY, flags, paths);
}

/* /dev would hide a copy of what is mounted there. */
static char *move_out_of_dev(const char *text)
{
    GString *moved = g_string_new(text);
    g_string_replace(moved, IMG_TRUST_MOUNT, IMG_TRUST_COPY, 0);
    return g_string_free(moved, FALSE);
}

static void take_run(const ImgStep *step, const ImgList *shell, ImgCut *cut, ImgSteps *before)
{
    img_list_each (step->flags, flag) {
        g_autofree char *moved = move_out_of_dev(flag);
        if (g_str_has_prefix(moved, "--mount="))
            copy_mount(moved + strlen("--mount="), cut, before);
    }
    g_autoptr(ImgList) words = img_step_command(step, shell);
    g_autofree char *line = img_list_for_shell(words), *moved = move_out_of_dev(line);
    cut->script = g_strconcat(moved, "\n", NULL);
}

/* One that has no default and is given no value is unset in a step, which ENV cannot say. */
static void keep_argument(const char *name, gboolean has_default, ImgCut *cut, ImgSteps *before)
{
    img_steps_addf(before, IMG_STEP_ENV, "%s=\"${%s}\"", name, name);
    if (has_default || !cut->script)
        return;
    g_autofree char *rest = cut->script;
    cut->script = g_strdup_printf("[ -n \"$%s\" ] || unset %s\n%s", name, name, rest);
}

ImgCut *img_cut_new(const char *dockerfile, const ImgStepPlace *place)
{
    g_autoptr(ImgSteps) steps = img_dockerfile_read(dockerfile), before = img_steps_new();
    const ImgStep *failed = find_step(steps, place);
    if (!failed)
        return NULL;
    for (guint i = 0; steps->pdata[i] != failed; i++)
        img_steps_share(before, steps->pdata[i]);

    g_autoptr(ImgMap) arguments = img_map_new();
    g_autoptr(ImgList) usual = img_list_of("/bin/sh", "-c");
    const ImgList *shell = usual;
    gather(before, failed->stage, arguments, &shell);
    ImgCut *cut = img_new(ImgCut, .folders = img_list_new());
    if (failed->kind == IMG_STEP_RUN)
        take_run(failed, shell, cut, before);
    img_map_each (arguments, argument)
        keep_argument(argument->key, *argument->text != '\0', cut, before);
    img_steps_add(before, IMG_STEP_LABEL, NULL, IMG_SCAFFOLD_LABEL);
    cut->before = img_steps_text(before, before->len);
    cut->instruction = g_strstrip(g_strconcat(failed->text, failed->heredocs, NULL));
    return cut;
}

void img_cut_free(ImgCut *cut)
{
    if (!cut)
        return;
    g_free(cut->before);
    g_free(cut->instruction);
    g_free(cut->script);
    img_array_free(cut->folders);
    g_free(cut);
}
