#include "recipe/dockerfile.h"

#include "core/canonical.h"
#include "core/json.h"
#include "core/text.h"

/* The character that continues a line and escapes another, which a directive may change. */
static char escape_of(const char *dockerfile)
{
    if (dockerfile[strspn(dockerfile, " \t")] != '#')
        return '\\';
    gboolean changed = img_text_matches(
        "(?i)(?:[ \\t]*#[ \\t]*\\w+[ \\t]*=[^\\n]*\\n)*?[ \\t]*#[ \\t]*escape[ \\t]*=[ \\t]*`.*",
        dockerfile);
    return changed ? '`' : '\\';
}

/* Appends @value as it would stand between double quotes. */
static void append_escaped(GString *text, const char *value, char escape)
{
    for (const char *c = value; *c; c++) {
        if (*c == '"' || *c == escape || *c == '$')
            g_string_append_c(text, escape);
        g_string_append_c(text, *c == '\n' || *c == '\r' ? ' ' : *c);
    }
}

static void append_pairs(GString *text, const ImgMap *pairs, gboolean ahead)
{
    char escape = escape_of(text->str);
    g_autoptr(GPtrArray) sorted = img_map_sorted(pairs);
    img_foreach (const ImgPair *, pair, sorted) {
        g_string_append_printf(text, " %c\n    %s=\"", escape, pair->key);
        append_escaped(text, pair->text, escape);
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

void img_dockerfile_exec(GString *text, const char *start, const ImgList *words)
{
    g_string_append_printf(text, "%s[", start);
    img_list_each (words, word) {
        g_autofree char *quoted = img_canonical("%s", word);
        g_string_append_printf(text, "%s%s", word_index > 0 ? ", " : "", quoted);
    }
    g_string_append(text, "]\n");
}

/* The builder fills in variables in these paths, and drops quotes, even in a list. */
static char *quote_path(const GString *text, const char *path)
{
    GString *quoted = g_string_new("\"");
    append_escaped(quoted, path, escape_of(text->str));
    return g_string_free(g_string_append_c(quoted, '"'), FALSE);
}

void img_dockerfile_workdir(GString *text, const char *folder)
{
    g_autofree char *quoted = quote_path(text, folder);
    g_string_append_printf(text, "WORKDIR %s\n", quoted);
}

void img_dockerfile_copy(GString *text, const char *source, const char *target, const char *owner)
{
    g_autofree char *start = owner ? g_strdup_printf("COPY --chown=%s ", owner) : g_strdup("COPY ");
    g_autoptr(ImgList) paths = img_list_new();
    g_ptr_array_add(paths, quote_path(text, source));
    g_ptr_array_add(paths, quote_path(text, target));
    img_dockerfile_exec(text, start, paths);
}

char *img_dockerfile_join_lines(const char *text)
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

ImgList *img_dockerfile_read_list(const char *text)
{
    g_autoptr(json_t) words = json_loads(text, 0, NULL);
    return json_array_size(words) > 0 ? img_json_to_list(words) : NULL;
}

ImgList *img_dockerfile_read_command(const char *command, const char *heredocs,
                                     const ImgList *shell)
{
    ImgList *words = img_dockerfile_read_list(command);
    if (words)
        return words;
    g_auto(GStrv) body = img_text_matches("<<-?\\S+", command)
                             ? img_text_capture("(.*\\n)?[^\\n]*\\n", heredocs)
                             : NULL;
    if (body && g_str_has_prefix(body[0], "#!"))
        return img_list_of("/bin/sh", "-c",
                           "f=$(mktemp) && printf %s \"$1\" >\"$f\" && chmod +x \"$f\" && \"$f\"",
                           "sh", body[0]);
    words = img_list_copy(shell);
    if (body)
        img_list_add(words, body[0]);
    else
        img_list_addf(words, "%s%s%s", command, *heredocs ? "\n" : "", heredocs);
    return words;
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
    const char *continued = escape_of(dockerfile) == '`' ? ".*`\\s*" : ".*\\\\\\s*";
    g_auto(GStrv) lines = g_strsplit(dockerfile, "\n", -1);
    for (guint i = 0, first = 0; lines[i]; i++) {
        gboolean aside = img_text_matches("\\s*(#.*)?", lines[i]);
        gboolean goes_on = aside ? text->len > 0 : img_text_matches(continued, lines[i]);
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
