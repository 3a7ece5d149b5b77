#include "recipe/ignore.h"

#include "config/inputs.h"
#include "core/text.h"

typedef struct {
    GRegex *regex;
    gboolean exception;
} Rule;

struct ImgIgnore {
    GArray *rules;
    gboolean has_exceptions;
};

/* The expression matches a path, and all that is under it. */
static char *to_expression(const char *pattern)
{
    GString *expression = g_string_new("\\A");
    gboolean in_class = FALSE;
    for (const char *c = pattern; *c; c++) {
        if (in_class || *c == '[') {
            in_class = *c != ']';
            g_string_append_c(expression, *c);
        } else if (g_str_has_prefix(c, "**")) {
            c += c[2] == '/' ? 2 : 1;
            g_string_append(expression, c[1] ? "(?:.*/)?" : ".*");
        } else if (*c == '*' || *c == '?') {
            g_string_append(expression, *c == '*' ? "[^/]*" : "[^/][\\x80-\\xbf]*");
        } else {
            c += *c == '\\' && c[1];
            g_string_append_printf(expression, "\\x%02x", (guchar)*c);
        }
    }
    return g_string_free(g_string_append(expression, "(?:/|\\z)"), FALSE);
}

ImgIgnore *img_ignore_parse(const char *text, const char *file, GError **error)
{
    g_autoptr(ImgIgnore) ignore =
        img_new(ImgIgnore, .rules = g_array_new(FALSE, FALSE, sizeof(Rule)));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (guint i = 0; lines[i]; i++) {
        if (lines[i][0] == '#' || !*g_strstrip(lines[i]))
            continue;
        Rule rule = {.exception = lines[i][0] == '!'};
        g_autofree char *clean = g_canonicalize_filename(g_strchug(lines[i] + rule.exception), "/");
        g_autofree char *expression = to_expression(clean + strspn(clean, "/"));
        rule.regex = g_regex_new(expression, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
        if (!rule.regex)
            return img_fail_null(error, IMG_ERROR_INVALID, "%s:%u: the pattern '%s' is malformed",
                                 file, i + 1, lines[i]);
        g_array_append_val(ignore->rules, rule);
        ignore->has_exceptions |= rule.exception;
    }
    return g_steal_pointer(&ignore);
}

ImgIgnore *img_ignore_load(const ImgWorkspace *workspace, const char *dockerfile,
                           const char *context, GError **error)
{
    g_autofree char *own = g_strconcat(dockerfile, ".dockerignore", NULL);
    g_autofree char *common = g_build_filename(context, ".dockerignore", NULL);
    g_autofree char *folder = img_workspace_path(workspace, context, error);
    if (!folder)
        return NULL;
    const char *paths[] = {own, common};
    for (gsize i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autofree char *file = img_workspace_path(workspace, paths[i], error);
        if (!file)
            return NULL;
        if (!g_file_test(file, G_FILE_TEST_EXISTS))
            continue;
        g_autofree char *patterns = img_text_load(file, error);
        if (!patterns)
            return NULL;
        return img_ignore_parse(patterns, file, error);
    }
    return img_ignore_parse("", common, error);
}

void img_ignore_free(ImgIgnore *ignore)
{
    if (!ignore)
        return;
    for (guint i = 0; i < ignore->rules->len; i++)
        g_regex_unref(g_array_index(ignore->rules, Rule, i).regex);
    g_array_unref(ignore->rules);
    g_free(ignore);
}

ImgFilterChoice img_ignore_filter(const char *path, void *data)
{
    const ImgIgnore *ignore = data;
    for (guint i = ignore->rules->len; i-- > 0;) {
        const Rule *rule = &g_array_index(ignore->rules, Rule, i);
        if (!g_regex_match(rule->regex, path, 0, NULL))
            continue;
        if (rule->exception)
            break;
        return ignore->has_exceptions ? IMG_FILTER_LOOK_INSIDE : IMG_FILTER_LEAVE;
    }
    return IMG_FILTER_TAKE;
}
