#include "recipe/cut.h"

#include "core/text.h"
#include "recipe/dockerfile.h"
#include "recipe/trust.h"

typedef struct {
    char *keyword, *rest; /* In upper case; and what follows, on one line. */
    char *written, *heredocs;
    gsize start;
    int stage;
} Step;

typedef struct {
    GPtrArray *steps;
    gsize position;
    int stage;
} Reader;

static void step_free(Step *step)
{
    g_free(step->keyword);
    g_free(step->rest);
    g_free(step->written);
    g_free(step->heredocs);
    g_free(step);
}

static gboolean take_step(const ImgInstruction *instruction, void *data,
                          G_GNUC_UNUSED GError **error)
{
    Reader *reader = data;
    g_autofree char *line = img_dockerfile_join_lines(instruction->text);
    g_auto(GStrv) parts = img_text_capture("\\s*([A-Za-z]+)\\s+(.*)", line);
    if (parts) {
        Step *step = g_new(Step, 1);
        reader->stage += g_ascii_strcasecmp(parts[0], "FROM") == 0;
        *step = (Step){g_ascii_strup(parts[0], -1),
                       g_strdup(parts[1]),
                       g_strconcat(instruction->text, instruction->heredocs, NULL),
                       g_strdup(instruction->heredocs),
                       reader->position,
                       reader->stage};
        g_ptr_array_add(reader->steps, step);
    }
    reader->position += strlen(instruction->text) + strlen(instruction->heredocs);
    return TRUE;
}

/* -1 if there is none of that name. */
static int find_stage(const GPtrArray *steps, const char *name)
{
    img_foreach (const Step *, step, steps) {
        g_auto(GStrv) named = img_text_is(step->keyword, "FROM")
                                  ? img_text_capture("(?i).*\\sAS\\s+(\\S+)", step->rest)
                                  : NULL;
        if (named && g_ascii_strcasecmp(named[0], name) == 0)
            return step->stage;
    }
    return -1;
}

static const Step *find_step(const Reader *reader, const ImgStepPlace *place)
{
    int stage = place->stage_number;
    if (stage < 0)
        stage = *place->stage_name ? find_stage(reader->steps, place->stage_name) : reader->stage;
    guint left = place->steps_after;
    for (guint i = reader->steps->len; i-- > 0;) {
        const Step *step = reader->steps->pdata[i];
        if (place->in_stage && step->stage != stage)
            continue;
        if (place->files_only && !img_text_matches("RUN|COPY|ADD|WORKDIR", step->keyword))
            continue;
        if (left-- == 0)
            return step->stage < 0 || img_text_is(step->keyword, "FROM") ? NULL : step;
    }
    return NULL;
}

/* What the steps before @failed leave in force: its stage's, after those of the stage that that
 * starts from. */
static void gather(const GPtrArray *steps, const Step *failed, int stage, ImgMap *arguments,
                   ImgList **shell)
{
    img_foreach (const Step *, step, steps) {
        if (step->stage != stage || step->start >= failed->start)
            continue;
        g_auto(GStrv) words = NULL;
        g_shell_parse_argv(step->rest, NULL, &words, NULL);
        for (char **word = words; word && *word; word++) {
            g_auto(GStrv) declared = img_text_capture("([A-Za-z_]\\w*)(=.*)?", *word);
            int parent = img_text_is(step->keyword, "FROM") ? find_stage(steps, *word) : -1;
            if (parent >= 0 && parent < stage)
                gather(steps, failed, parent, arguments, shell);
            if (declared && img_text_is(step->keyword, "ARG"))
                img_map_set(arguments, declared[0], declared[1]);
        }
        ImgList *chosen =
            img_text_is(step->keyword, "SHELL") ? img_dockerfile_read_list(step->rest) : NULL;
        if (chosen) {
            img_array_free(*shell);
            *shell = chosen;
        }
    }
}

static void copy_mount(const char *options, ImgCut *cut, GString *before)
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
    const char *from = img_map_get(mount, "from");
    g_autofree char *start = from ? g_strdup_printf("COPY --from=%s ", from) : g_strdup("COPY ");
    g_autoptr(ImgList) paths =
        img_list_of(img_text_or(img_map_get(mount, "source"), "."), img_map_get(mount, "target"));
    img_dockerfile_exec(before, start, paths);
}

static void take_run(const Step *step, const ImgList *shell, ImgCut *cut, GString *before)
{
    g_autoptr(GString) rest = g_string_new(step->rest);
    g_string_replace(rest, IMG_TRUST_MOUNT, IMG_TRUST_COPY, 0); /* /dev would hide a copy. */
    const char *command = rest->str;
    while (g_str_has_prefix(command, "--")) {
        g_autofree char *flag = g_strndup(command, strcspn(command, " \t"));
        if (g_str_has_prefix(flag, "--mount="))
            copy_mount(flag + strlen("--mount="), cut, before);
        command += strlen(flag);
        command += strspn(command, " \t");
    }
    g_autoptr(ImgList) words = img_dockerfile_read_command(command, step->heredocs, shell);
    g_autofree char *line = img_list_for_shell(words);
    cut->script = g_strconcat(line, "\n", NULL);
}

/* One that has no default and is given no value is unset in a step, which ENV cannot say. */
static void keep_argument(const char *name, gboolean has_default, ImgCut *cut, GString *before)
{
    g_string_append_printf(before, "ENV %s=\"${%s}\"\n", name, name);
    if (has_default || !cut->script)
        return;
    g_autofree char *rest = cut->script;
    cut->script = g_strdup_printf("[ -n \"$%s\" ] || unset %s\n%s", name, name, rest);
}

ImgCut *img_cut_new(const char *dockerfile, const ImgStepPlace *place)
{
    g_autoptr(GPtrArray) steps = img_array_new(step_free);
    Reader reader = {steps, 0, -1};
    img_dockerfile_each(dockerfile, take_step, &reader, NULL);
    const Step *step = place->is_known ? find_step(&reader, place) : NULL;
    if (!step)
        return NULL;

    g_autoptr(ImgMap) arguments = img_map_new();
    g_autoptr(ImgList) shell = img_list_of("/bin/sh", "-c");
    gather(steps, step, step->stage, arguments, &shell);
    ImgCut *cut = g_new0(ImgCut, 1);
    cut->folders = img_list_new();
    GString *before = g_string_new_len(dockerfile, (gssize)step->start);
    if (img_text_is(step->keyword, "RUN"))
        take_run(step, shell, cut, before);
    img_map_each (arguments, argument)
        keep_argument(argument->key, *argument->text != '\0', cut, before);
    g_string_append(before, "LABEL imgctl.scaffold=1\n");
    cut->before = g_string_free(before, FALSE);
    cut->instruction = g_strstrip(g_strdup(step->written));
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
