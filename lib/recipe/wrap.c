#include "recipe/wrap.h"

#include "core/json.h"
#include "core/text.h"
#include "recipe/dockerfile.h"

/* What earlier instructions leave in force. A stage takes it over from the one that it starts from.
 */
typedef struct {
    ImgList *shell;
    char *user;
    gboolean has_shell; /* For certain. */
} Stage;

typedef struct {
    const ImgWrapper *wrapper;
    GString *text;
    ImgMap *stages; /* By name, in lower case. */
    Stage *stage;
} Writer;

static void stage_free(Stage *stage)
{
    img_array_free(stage->shell);
    g_free(stage->user);
    g_free(stage);
}

static void start_stage(Writer *writer, const char *from)
{
    g_auto(GStrv) words =
        img_text_capture("(?i)(?:--\\S+\\s+)*(\\S*)(?:\\s+as\\s+(\\S+))?.*", from);
    g_autofree char *source = g_ascii_strdown(words[0], -1), *name = g_ascii_strdown(words[1], -1);
    const ImgMap *shells = writer->wrapper->shells;
    g_autoptr(ImgList) usual = img_list_of("/bin/sh", "-c");
    ImgList *shell = img_map_find(shells, words[0]);
    Stage image = {img_count(shell) > 0 ? shell : usual, NULL, !shells || shell};
    const Stage *parent = img_map_find(writer->stages, source);
    if (!parent)
        parent = &image;
    writer->stage = g_new(Stage, 1);
    *writer->stage =
        (Stage){img_list_copy(parent->shell), g_strdup(parent->user), parent->has_shell};
    img_map_put(writer->stages, name, writer->stage);
}

static void set_shell(Stage *stage, const char *text)
{
    ImgList *shell = img_dockerfile_read_list(text);
    if (!shell)
        return;
    img_array_free(stage->shell);
    stage->shell = shell;
}

static void append_run(const Writer *writer, const ImgInstruction *instruction, const char *rest)
{
    const ImgWrapper *wrapper = writer->wrapper;
    g_auto(GStrv) parts = img_text_capture("((?:--\\S+\\s+)*+)(.*)", rest);
    g_autoptr(GString) start = g_string_new("RUN ");
    g_string_append(start, parts[0]);
    if (wrapper->folder && wrapper->has_mounts)
        g_string_append_printf(start, "--mount=type=bind,source=%s,target=%s ", wrapper->folder,
                               wrapper->target);
    else if (wrapper->folder)
        img_dockerfile_copy(writer->text, wrapper->folder, wrapper->target, writer->stage->user);

    g_autoptr(ImgList) command =
        img_dockerfile_read_command(parts[1], instruction->heredocs, writer->stage->shell);
    g_autoptr(ImgList) words = img_list_copy(wrapper->words);
    img_list_extend(words, command);
    img_dockerfile_exec(writer->text, start->str, words);

    for (guint line = instruction->line; line < instruction->last_line; line++)
        g_string_append_c(writer->text, '\n');
    for (const char *end = instruction->heredocs; (end = strchr(end, '\n')); end++)
        g_string_append_c(writer->text, '\n');
}

static gboolean take_instruction(const ImgInstruction *instruction, void *data,
                                 G_GNUC_UNUSED GError **error)
{
    Writer *writer = data;
    g_autofree char *line = img_dockerfile_join_lines(instruction->text);
    g_auto(GStrv) parts = img_text_capture("\\s*(\\S*)\\s*(.*)", line);
    g_autofree char *keyword = g_ascii_strup(parts[0], -1);
    if (img_text_is(keyword, "RUN"))
        writer->stage->has_shell |= !img_text_matches("(--\\S+\\s+)*\\[\\s*\".*", parts[1]);
    if (img_text_is(keyword, "RUN") && writer->stage->has_shell) {
        append_run(writer, instruction, parts[1]);
        return TRUE;
    }
    if (img_text_is(keyword, "FROM"))
        start_stage(writer, parts[1]);
    else if (img_text_is(keyword, "SHELL"))
        set_shell(writer->stage, parts[1]);
    else if (img_text_is(keyword, "USER"))
        img_text_assign(&writer->stage->user, img_text_is(parts[1], "root") ? NULL : parts[1]);
    g_string_append_printf(writer->text, "%s%s", instruction->text, instruction->heredocs);
    return TRUE;
}

char *img_wrap_runs(const char *dockerfile, const ImgWrapper *wrapper)
{
    g_autoptr(ImgMap) stages = img_map_new_of(stage_free);
    Writer writer = {wrapper, g_string_new(NULL), stages, NULL};
    start_stage(&writer, "");
    img_dockerfile_each(dockerfile, take_instruction, &writer, NULL);
    /* What follows the last line's end was read as one more line. */
    if (g_str_has_suffix(dockerfile, "\n") || !*dockerfile)
        g_string_truncate(writer.text, writer.text->len - (writer.text->len > 0));
    return g_string_free(writer.text, FALSE);
}
