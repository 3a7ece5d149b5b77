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
                         ")*?--(?:mount=\\S*?)?from=|#\\s*syntax\\s*=\\s*))([^\\s,\\\\]+)(.*)",
                         instruction);
    char **parts = from ? from : copy;
    g_autofree char *image = parts ? expand(parts[1], rewriting->known) : NULL;
    g_autofree char *folded = image ? g_ascii_strdown(image, -1) : NULL;
    gboolean external = image && !img_json_has(rewriting->stages, folded) &&
                        !img_text_matches("scratch|[0-9]+", image);
    if (from) {
        g_autofree char *stage = g_ascii_strdown(from[3], -1);
        if (*stage)
            img_json_add(rewriting->stages, stage);
        rewriting->in_stage = TRUE;
    }
    if (!external) {
        g_string_append(text, instruction);
        return TRUE;
    }
    g_autofree char *rewritten = rewriting->rewrite(image, rewriting->data, error);
    if (rewritten)
        g_string_append_printf(text, "%s%s%s", parts[0], rewritten, parts[2]);
    return rewritten != NULL;
}

char *img_dockerfile_rewrite_images(const char *dockerfile, const json_t *arguments,
                                    ImgImageRewriter rewrite, void *data, GError **error)
{
    g_autoptr(json_t) known = json_object(), stages = json_array();
    Rewriting rewriting = {arguments, known, stages, FALSE, rewrite, data};
    g_autoptr(GString) text = g_string_new(NULL), instruction = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(dockerfile, "\n", -1);
    g_auto(GStrv) heredoc = NULL;
    for (guint i = 0; lines[i]; i++) {
        if (heredoc) {
            g_string_append_printf(text, "%s\n", lines[i]);
            if (img_text_is(g_strstrip(lines[i]), heredoc[0]))
                g_clear_pointer(&heredoc, g_strfreev);
            continue;
        }
        gboolean aside = img_text_matches("\\s*(#.*)?", lines[i]);
        gboolean goes_on = aside ? instruction->len > 0 : img_text_matches(".*\\\\\\s*", lines[i]);
        g_string_append_printf(instruction, "%s\n", lines[i]);
        if (goes_on && lines[i + 1])
            continue;
        if (!rewrite_instruction(&rewriting, instruction->str, text, error)) {
            g_prefix_error(error, "line %u: ", i + 1);
            return NULL;
        }
        heredoc = img_text_capture(
            "(?i)\\s*(?:RUN|COPY|ADD)\\s(?:.*?\\s)?<<-?[\"']?([A-Za-z_]\\w*).*", instruction->str);
        g_string_truncate(instruction, 0);
    }
    return g_string_free(g_steal_pointer(&text), FALSE);
}
