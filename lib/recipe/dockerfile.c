#include "recipe/dockerfile.h"

#include "core/json.h"
#include "core/text.h"

char img_dockerfile_escape(const char *dockerfile)
{
    if (dockerfile[strspn(dockerfile, " \t")] != '#')
        return '\\';
    gboolean changed = img_text_matches(
        "(?i)(?:[ \\t]*#[ \\t]*\\w+[ \\t]*=[^\\n]*\\n)*?[ \\t]*#[ \\t]*escape[ \\t]*=[ \\t]*`.*",
        dockerfile);
    return changed ? '`' : '\\';
}

/* An instruction's text on one line, without its comments. */
static char *join_lines(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GString *joined = g_string_new(NULL);
    guint count = g_strv_length(lines) - 1;
    for (guint i = 0; i < count; i++) {
        if (img_text_matches("\\s*(#.*)?", lines[i]))
            continue;
        g_string_append(joined, g_strchomp(lines[i]));
        if (i + 1 < count)
            g_string_truncate(joined, joined->len - 1);
    }
    return g_string_free(joined, FALSE);
}

static ImgStepKind kind_of(const char *keyword)
{
    g_autofree char *upper = g_ascii_strup(keyword, -1);
    int kind = img_text_choice(IMG_STEP_KEYWORDS, upper);
    if (kind >= 0)
        return kind;
    return *keyword ? IMG_STEP_OTHER : IMG_STEP_COMMENT;
}

ImgStep *img_dockerfile_read_step(ImgSteps *steps, const char *text, const char *heredocs)
{
    g_autofree char *line = join_lines(text);
    g_auto(GStrv) parts = img_text_capture("\\s*(\\S*)\\s*((?:--\\S+\\s+)*+)(.*)", line);
    ImgStep *step = img_steps_add_text(steps, parts ? kind_of(parts[0]) : IMG_STEP_OTHER, text);
    img_text_assign(&step->heredocs, heredocs);
    if (!parts)
        return step;
    step->flags = img_list_split(parts[1], " \t");
    step->arguments = g_strdup(parts[2]);
    g_autoptr(json_t) words = json_loads(step->arguments, 0, NULL);
    if (json_array_size(words) > 0)
        step->words = img_json_to_list(words);

    if (strstr(line, "type=secret"))
        step->secrets =
            strstr(line, ",required=true") ? IMG_SECRETS_REQUIRED : IMG_SECRETS_OPTIONAL;
    step->mounts_cache = img_text_has("(?i)type=\\W?cache", line);
    return step;
}

/* How many of @lines are the heredocs of @instruction. A `<<word` in quotes is only text, and so is
 * one that no line ends. */
static guint count_heredoc_lines(const char *instruction, char **lines)
{
    if (!strstr(instruction, "<<") ||
        !img_text_matches("(?i)\\s*(?:ONBUILD\\s+)?(?:RUN|COPY|ADD)\\s.*", instruction))
        return 0;
    guint count = 0;
    for (const char *rest = instruction;;) {
        g_auto(GStrv) found = img_text_capture(
            "((?:[^\"'<\\\\]++|\\\\.|'[^']*+'|\"(?:[^\"\\\\]++|\\\\.)*+\"|<<<|<(?!<))*+"
            "<<-?[ \\t]*[\"']?([^\\s\"'<>;&|()]*)[\"']?).*",
            rest);
        if (!found)
            return count;
        rest += strlen(found[0]);
        for (guint i = count; *found[1] && lines[i]; i++) {
            g_autofree char *bare = g_strstrip(g_strdup(lines[i]));
            if (img_text_is(bare, found[1])) {
                count = i + 1;
                break;
            }
        }
    }
}

ImgSteps *img_dockerfile_read(const char *dockerfile)
{
    ImgSteps *steps = img_steps_new();
    g_autoptr(GString) text = g_string_new(NULL);
    const char *continued = img_dockerfile_escape(dockerfile) == '`' ? ".*`\\s*" : ".*\\\\\\s*";
    g_auto(GStrv) lines = g_strsplit(dockerfile, "\n", -1);
    int stage = -1;
    for (guint i = 0, first = 0; lines[i]; i++) {
        gboolean aside = img_text_matches("\\s*(#.*)?", lines[i]);
        gboolean goes_on = aside ? text->len > 0 : img_text_matches(continued, lines[i]);
        g_string_append_printf(text, "%s\n", lines[i]);
        if (goes_on && lines[i + 1])
            continue;
        guint last = i;
        g_autoptr(GString) heredocs = g_string_new(NULL);
        for (guint left = count_heredoc_lines(text->str, lines + i + 1); left > 0; left--)
            g_string_append_printf(heredocs, "%s\n", lines[++i]);
        ImgStep *step = img_dockerfile_read_step(steps, text->str, heredocs->str);
        stage += step->kind == IMG_STEP_FROM;
        step->stage = stage;
        step->line = first + 1;
        step->last_line = last + 1;
        g_string_truncate(text, 0);
        first = i + 1;
    }
    return steps;
}
