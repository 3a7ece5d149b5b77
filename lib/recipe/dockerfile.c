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

/* How many of @lines are the heredocs of @instruction. A `<<word` that no line ends is only text,
 * as in echo 'cout <<x'. */
static guint count_heredoc_lines(const char *instruction, char **lines)
{
    g_auto(GStrv) word = img_text_capture(
        "(?i)\\s*(?:RUN|COPY|ADD)\\s(?:.*\\s)?<<-?[\"']?([A-Za-z_]\\w*).*", instruction);
    for (guint i = 0; word && lines[i]; i++) {
        g_autofree char *bare = g_strstrip(g_strdup(lines[i]));
        if (img_text_is(bare, word[0]))
            return i + 1;
    }
    return 0;
}

char *img_dockerfile_rewrite_images(const char *dockerfile, const json_t *arguments,
                                    ImgImageRewriter rewrite, void *data, GError **error)
{
    g_autoptr(json_t) known = json_object(), stages = json_array();
    Rewriting rewriting = {arguments, known, stages, FALSE, rewrite, data};
    g_autoptr(GString) text = g_string_new(NULL), instruction = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(dockerfile, "\n", -1);
    for (guint i = 0; lines[i]; i++) {
        gboolean aside = img_text_matches("\\s*(#.*)?", lines[i]);
        gboolean goes_on = aside ? instruction->len > 0 : img_text_matches(".*\\\\\\s*", lines[i]);
        g_string_append_printf(instruction, "%s\n", lines[i]);
        if (goes_on && lines[i + 1])
            continue;
        if (!rewrite_instruction(&rewriting, instruction->str, text, error)) {
            g_prefix_error(error, "line %u: ", i + 1);
            return NULL;
        }
        for (guint left = count_heredoc_lines(instruction->str, lines + i + 1); left > 0; left--)
            g_string_append_printf(text, "%s\n", lines[++i]);
        g_string_truncate(instruction, 0);
    }
    return g_string_free(g_steal_pointer(&text), FALSE);
}
