#include "core/text.h"

#include "core/conflict.h"

void img_text_assign(char **text, const char *with)
{
    char *copy = g_strdup(with);
    g_free(*text);
    *text = copy;
}

int img_text_choice(const char *const *choices, const char *text)
{
    for (int i = 0; choices[i]; i++) {
        if (img_text_is(choices[i], text))
            return i;
    }
    return -1;
}

/* Compiling costs far more than matching, so each thread keeps what it has compiled. */
static GRegex *compiled(const char *pattern, gboolean is_whole)
{
    static GPrivate keys[] = {G_PRIVATE_INIT((GDestroyNotify)g_hash_table_unref),
                              G_PRIVATE_INIT((GDestroyNotify)g_hash_table_unref)};
    GHashTable *cache = g_private_get(&keys[is_whole]);
    if (!cache) {
        cache =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_regex_unref);
        g_private_set(&keys[is_whole], cache);
    }
    GRegex *regex = g_hash_table_lookup(cache, pattern);
    if (!regex) {
        g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", pattern);
        regex = g_regex_new(is_whole ? whole : pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
        g_hash_table_insert(cache, g_strdup(pattern), regex);
    }
    return regex;
}

GPtrArray *img_text_find_all(const char *pattern, const char *text)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(compiled(pattern, FALSE), text, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(found, g_match_info_fetch(match, 1));
    return found;
}

gboolean img_text_matches(const char *pattern, const char *text)
{
    return text && g_regex_match(compiled(pattern, TRUE), text, 0, NULL);
}

gboolean img_text_has(const char *pattern, const char *text)
{
    return text && g_regex_match(compiled(pattern, FALSE), text, 0, NULL);
}

GStrv img_text_capture(const char *pattern, const char *text)
{
    GRegex *regex = compiled(pattern, TRUE);
    g_autoptr(GMatchInfo) match = NULL;
    if (!text || !g_regex_match(regex, text, 0, &match))
        return NULL;
    int count = g_regex_get_capture_count(regex);
    GStrv groups = g_new0(char *, count + 1);
    for (int i = 0; i < count; i++) {
        char *group = g_match_info_fetch(match, i + 1);
        groups[i] = group ? group : g_strdup("");
    }
    return groups;
}

char *img_text_first_line(const char *text)
{
    return g_strndup(text, strcspn(text, "\n"));
}

char *img_text_remove(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    char *rest = g_regex_replace_literal(regex, text, -1, 0, "", 0, NULL);
    return rest ? rest : g_strdup(text);
}

char *img_text_clean(const char *data, gsize size)
{
    gsize start = size >= 3 && memcmp(data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    char *clean = g_malloc(size + 1), *end = clean;
    for (gsize i = start; i < size; i++) {
        if (data[i] != '\r' || i + 1 == size || data[i + 1] != '\n')
            *end++ = data[i];
    }
    *end = '\0';
    /* Where CR alone ends the lines. Elsewhere it is content. */
    const char *first_lf = strchr(clean, '\n');
    if (!first_lf || !first_lf[1])
        g_strdelimit(clean, "\r", '\n');
    return clean;
}

char *img_text_load(const char *path, GError **error)
{
    g_autofree char *data = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &data, &size, error))
        return NULL;
    const char *bad = NULL;
    if (g_utf8_validate_len(data, size, &bad)) {
        g_autofree char *text = img_text_clean(data, size);
        return img_conflict_refuse(text, path, error) ? g_steal_pointer(&text) : NULL;
    }
    int line = 1;
    for (const char *c = data; c < bad; c++)
        line += *c == '\n';
    return img_fail_null(error, IMG_ERROR_INVALID,
                         "%s:%d: this is not UTF-8 text; save the file as UTF-8", path, line);
}

gsize img_text_distance(const char *a, const char *b)
{
    gsize length = strlen(b);
    g_autofree gsize *row = g_new(gsize, length + 1);
    for (gsize j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        gsize diagonal = row[0]++;
        for (gsize j = 1; j <= length; j++) {
            gsize replaced = diagonal + (g_ascii_tolower(*a) != b[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

char *img_text_fold_name(const char *name)
{
    return g_strdelimit(g_ascii_strdown(name, -1), "_.", '-');
}
