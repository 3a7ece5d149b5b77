#include "recipe/dockerfile.h"

#include "core/canonical.h"
#include "core/text.h"

enum { EXPANSION_LIMIT = 4096 };

static void append_pairs(GString *text, const ImgMap *pairs, gboolean ahead)
{
    g_autoptr(GPtrArray) sorted = img_map_sorted(pairs);
    img_foreach (const ImgPair *, pair, sorted) {
        g_string_append_printf(text, " \\\n    %s=\"", pair->key);
        for (const char *c = pair->text; *c; c++) {
            if (*c == '"' || *c == '\\' || *c == '$')
                g_string_append_c(text, '\\');
            g_string_append_c(text, *c == '\n' || *c == '\r' ? ' ' : *c);
        }
        if (ahead)
            g_string_append_printf(text, "${%s:+:}${%s}", pair->key, pair->key);
        g_string_append_c(text, '"');
    }
}

void img_dockerfile_assign(GString *text, const char *instruction, const ImgMap *pairs,
                           const ImgMap *ahead)
{
    if (img_map_size(pairs) + img_map_size(ahead) == 0)
        return;
    g_string_append(text, instruction);
    append_pairs(text, ahead, TRUE);
    append_pairs(text, pairs, FALSE);
    g_string_append_c(text, '\n');
}

static void append_word(GString *text, const char *word, const char *after)
{
    g_autofree char *quoted = img_canonical("%s", word);
    g_string_append(g_string_append(text, quoted), after);
}

void img_dockerfile_run(GString *text, const ImgMap *variables, const char *script,
                        const char *argument)
{
    g_string_append(text, "RUN [\"env\", ");
    g_autoptr(GPtrArray) sorted = img_map_sorted(variables);
    img_foreach (const ImgPair *, variable, sorted) {
        g_autofree char *assignment = g_strconcat(variable->key, "=", variable->text, NULL);
        append_word(text, assignment, ", ");
    }
    g_autofree char *path = g_strconcat("/opt/imgctl/", script, NULL);
    append_word(text, "bash", ", ");
    append_word(text, path, ", ");
    append_word(text, argument, "]\n");
}

/* Knows $NAME, ${NAME}, ${NAME:-other} and ${NAME:+other}, and drops quotes. */
static char *expand(const char *word, const ImgMap *known)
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
        const char *value = img_text_or(img_map_get(known, img_text_or(parts[1], parts[2])), "");
        gboolean other = *value ? *parts[3] == '+' : *parts[3] == '-';
        g_autofree char *expanded = other ? expand(parts[4], known) : g_strdup(value);
        g_string_append(text, expanded);
        word += strlen(parts[0]);
    }
    return g_string_free(text, FALSE);
}

typedef struct {
    const ImgMap *arguments;
    ImgMap *known; /* The ARGs before the first FROM. */
    ImgList *stages;
    gboolean in_stage;
    ImgImageRewriter rewrite;
    void *data;
    GString *text;
} Rewriting;

static void declare(Rewriting *rewriting, const char *declarations)
{
    g_autoptr(ImgList) words = img_list_split(declarations, " \t\n\\");
    img_list_each (words, word) {
        g_auto(GStrv) parts = img_text_capture("(\\w+)(?:=(.*))?", word);
        if (!parts)
            continue;
        g_autofree char *preset = expand(parts[1], rewriting->known);
        const char *given = img_map_get(rewriting->arguments, parts[0]);
        img_map_set(rewriting->known, parts[0], given ? given : preset);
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
            !img_list_has(rewriting->stages, folded) && !img_text_matches("scratch|[0-9]+", image);
        g_autofree char *rewritten = NULL;
        if (external)
            rewritten = rewriting->rewrite(image, rewriting->data, error);
        else
            rewritten = g_strdup(next[1]);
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
            img_list_add(rewriting->stages, stage);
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

char *img_dockerfile_rewrite_images(const char *dockerfile, const ImgMap *arguments,
                                    ImgImageRewriter rewrite, void *data, GError **error)
{
    g_autoptr(ImgMap) known = img_map_new();
    g_autoptr(ImgList) stages = img_list_new();
    g_autoptr(GString) text = g_string_new(NULL);
    Rewriting rewriting = {arguments, known, stages, FALSE, rewrite, data, text};
    if (!img_dockerfile_each(dockerfile, rewrite_next, &rewriting, error))
        return NULL;
    return g_string_free(g_steal_pointer(&text), FALSE);
}
