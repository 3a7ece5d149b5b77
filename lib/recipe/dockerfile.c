#include "recipe/dockerfile.h"

#include "core/text.h"

enum { EXPANSION_LIMIT = 4096 };

static void append_pairs(GString *text, const json_t *pairs, gboolean ahead)
{
    g_autoptr(json_t) keys = img_json_keys(pairs), sorted = img_json_sorted(keys, strcmp);
    img_json_each (sorted, key) {
        const char *name = json_string_value(key);
        g_string_append_printf(text, " \\\n    %s=\"", name);
        for (const char *c = img_json_text(pairs, name); *c; c++) {
            if (strchr("\"\\$", *c))
                g_string_append_c(text, '\\');
            g_string_append_c(text, *c == '\n' || *c == '\r' ? ' ' : *c);
        }
        if (ahead)
            g_string_append_printf(text, "${%s:+:}${%s}", name, name);
        g_string_append_c(text, '"');
    }
}

void img_dockerfile_assign(GString *text, const char *instruction, const json_t *pairs,
                           const json_t *ahead)
{
    if (json_object_size(pairs) + json_object_size(ahead) == 0)
        return;
    g_string_append(text, instruction);
    append_pairs(text, ahead, TRUE);
    append_pairs(text, pairs, FALSE);
    g_string_append_c(text, '\n');
}

void img_dockerfile_run(GString *text, const json_t *variables, const char *script,
                        const char *argument)
{
    g_autoptr(json_t) keys = img_json_keys(variables), sorted = img_json_sorted(keys, strcmp);
    g_autoptr(json_t) command = json_pack("[s]", "env");
    img_json_each (sorted, key)
        json_array_append_new(command,
                              json_sprintf("%s=%s", json_string_value(key),
                                           img_json_text(variables, json_string_value(key))));
    img_json_add(command, "bash");
    json_array_append_new(command, json_sprintf("/opt/imgctl/%s", script));
    img_json_add(command, argument);
    g_autofree char *written = json_dumps(command, 0);
    g_string_append_printf(text, "RUN %s\n", written);
}

/* Knows $NAME, ${NAME}, ${NAME:-other} and ${NAME:+other}, and drops quotes. */
static char *expand(const char *word, const json_t *known)
{
    GString *text = g_string_new(NULL);
    while (*word && text->len < EXPANSION_LIMIT) {
        g_auto(GStrv) parts =
            *word == '$'
                ? img_text_capture("(\\$(?:(\\w+)|\\{(\\w+)(?::?([-+])([^}]*))?\\})).*", word)
                : NULL;
        if (!parts) {
            if (*word != '"' && *word != '\'')
                g_string_append_c(text, *word);
            word++;
            continue;
        }
        const char *value = img_text_or(img_json_text(known, img_text_or(parts[1], parts[2])), "");
        gboolean other = *value ? *parts[3] == '+' : *parts[3] == '-';
        g_autofree char *expanded = other ? expand(parts[4], known) : g_strdup(value);
        g_string_append(text, expanded);
        word += strlen(parts[0]);
    }
    return g_string_free(text, FALSE);
}

typedef struct {
    const json_t *arguments;
    json_t *known; /* The ARGs before the first FROM. */
    json_t *stages;
    gboolean in_stage;
    ImgImageRewriter rewrite;
    void *data;
    GString *text;
} Rewriting;

static void declare(Rewriting *rewriting, const char *declarations)
{
    g_autoptr(json_t) words = img_text_words(declarations, " \t\n\\");
    img_json_each (words, word) {
        g_auto(GStrv) parts = img_text_capture("(\\w+)(?:=(.*))?", json_string_value(word));
        if (!parts)
            continue;
        g_autofree char *preset = expand(parts[1], rewriting->known);
        const char *given = img_json_text(rewriting->arguments, parts[0]);
        img_json_set(rewriting->known, parts[0], given ? given : preset);
    }
}

#define GAP "(?:\\s|\\\\\\n)++"
#define SOURCE "([^\\s,\\\\]+)"

/* Appends @parts: what comes before an image or a stage, that name, and the rest, in which a RUN
 * may have more mounts. */
static gboolean append_rewritten(const Rewriting *rewriting, char **parts, GString *text,
                                 GError **error)
{
    for (g_auto(GStrv) next = g_strdupv(parts); next;) {
        g_autofree char *image = expand(next[1], rewriting->known),
                        *folded = g_ascii_strdown(image, -1);
        gboolean external =
            !img_json_has(rewriting->stages, folded) && !img_text_matches("scratch|[0-9]+", image);
        g_autofree char *rewritten =
            external ? rewriting->rewrite(image, rewriting->data, error) : g_strdup(next[1]);
        if (!rewritten && strchr(next[1], '$'))
            g_prefix_error(error, "%s: ", next[1]);
        if (!rewritten)
            return FALSE;
        g_auto(GStrv) done = g_steal_pointer(&next);
        next = img_text_capture("(\\S*+" GAP "(?:--\\S+" GAP ")*?--mount=\\S*?from=)" SOURCE "(.*)",
                                done[2]);
        g_string_append_printf(text, "%s%s%s", done[0], rewritten, next ? "" : done[2]);
    }
    return TRUE;
}

static gboolean rewrite_instruction(Rewriting *rewriting, const char *instruction, GString *text,
                                    GError **error)
{
    g_auto(GStrv) argument = img_text_capture("(?i)\\s*ARG\\s(.*)", instruction);
    if (argument && !rewriting->in_stage)
        declare(rewriting, argument[0]);
    g_auto(GStrv) from = img_text_capture("(?i)(\\s*FROM" GAP "(?:--\\S+" GAP
                                          ")*+)([^\\s\\\\]+)((?:" GAP "AS" GAP "(\\S+))?.*)",
                                          instruction);
    g_auto(GStrv) copy =
        img_text_capture("(?i)(\\s*(?:(?:COPY|RUN)" GAP "(?:--\\S+" GAP
                         ")*?--(?:mount=\\S*?)?from=|#\\s*syntax\\s*=\\s*))" SOURCE "(.*)",
                         instruction);
    if (!from && !copy)
        g_string_append(text, instruction);
    else if (!append_rewritten(rewriting, from ? from : copy, text, error))
        return FALSE;
    if (from) {
        g_autofree char *stage = g_ascii_strdown(from[3], -1);
        if (*stage)
            img_json_add(rewriting->stages, stage);
        rewriting->in_stage = TRUE;
    }
    return TRUE;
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

gboolean img_dockerfile_each(const char *dockerfile, ImgInstructionFunc take, void *data,
                             GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL), heredocs = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(dockerfile, "\n", -1);
    for (guint i = 0, first = 0; lines[i]; i++) {
        gboolean aside = img_text_matches("\\s*(#.*)?", lines[i]);
        gboolean goes_on = aside ? text->len > 0 : img_text_matches(".*\\\\\\s*", lines[i]);
        g_string_append_printf(text, "%s\n", lines[i]);
        if (goes_on && lines[i + 1])
            continue;
        guint last = i;
        for (guint left = count_heredoc_lines(text->str, lines + i + 1); left > 0; left--)
            g_string_append_printf(heredocs, "%s\n", lines[++i]);
        if (!take(&(ImgInstruction){first + 1, last + 1, text->str, heredocs->str}, data, error))
            return FALSE;
        g_string_truncate(text, 0);
        g_string_truncate(heredocs, 0);
        first = i + 1;
    }
    return TRUE;
}

static gboolean rewrite_next(const ImgInstruction *instruction, void *data, GError **error)
{
    Rewriting *rewriting = data;
    if (!rewrite_instruction(rewriting, instruction->text, rewriting->text, error)) {
        g_prefix_error(error, "line %u: ", instruction->last_line);
        return FALSE;
    }
    g_string_append(rewriting->text, instruction->heredocs);
    return TRUE;
}

char *img_dockerfile_rewrite_images(const char *dockerfile, const json_t *arguments,
                                    ImgImageRewriter rewrite, void *data, GError **error)
{
    g_autoptr(json_t) known = json_object(), stages = json_array();
    g_autoptr(GString) text = g_string_new(NULL);
    Rewriting rewriting = {arguments, known, stages, FALSE, rewrite, data, text};
    if (!img_dockerfile_each(dockerfile, rewrite_next, &rewriting, error))
        return NULL;
    return g_string_free(g_steal_pointer(&text), FALSE);
}
