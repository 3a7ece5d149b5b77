#include "core/list.h"

#include "core/text.h"

#include <fnmatch.h>

void img_array_free(GPtrArray *array)
{
    if (array)
        g_ptr_array_unref(array);
}

ImgList *img_list_new(void)
{
    return img_array_new(g_free);
}

ImgList *img_list_from(const char *const *texts)
{
    ImgList *list = img_list_new();
    for (; texts && *texts; texts++)
        img_list_add(list, *texts);
    return list;
}

ImgList *img_list_copy(const ImgList *list)
{
    ImgList *copy = img_list_new();
    img_list_extend(copy, list);
    return copy;
}

static int compare_items(gconstpointer a, gconstpointer b, gpointer data)
{
    int (**compare)(const char *, const char *) = data;
    return (*compare)(*(char *const *)a, *(char *const *)b);
}

ImgList *img_list_sorted(const ImgList *list, int (*compare)(const char *, const char *))
{
    ImgList *sorted = img_list_copy(list);
    g_ptr_array_sort_with_data(sorted, compare_items, &compare);
    return sorted;
}

ImgList *img_list_split(const char *text, const char *separators)
{
    ImgList *words = img_list_new();
    for (const char *word = text ? text : ""; *(word += strspn(word, separators));) {
        gsize length = strcspn(word, separators);
        g_ptr_array_add(words, g_strndup(word, length));
        word += length;
    }
    return words;
}

void img_list_add(ImgList *list, const char *text)
{
    if (text)
        g_ptr_array_add(list, g_strdup(text));
}

void img_list_add_once(ImgList *list, const char *text)
{
    if (!img_list_has(list, text))
        img_list_add(list, text);
}

void img_list_addf(ImgList *list, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_ptr_array_add(list, g_strdup_vprintf(format, args));
    va_end(args);
}

void img_list_extend(ImgList *list, const ImgList *more)
{
    img_list_each (more, text)
        img_list_add(list, text);
}

gboolean img_list_has(const ImgList *list, const char *text)
{
    img_list_each (list, item) {
        if (img_text_is(item, text))
            return TRUE;
    }
    return FALSE;
}

gboolean img_list_globs_match(const ImgList *globs, const char *text)
{
    img_list_each (globs, glob) {
        if (fnmatch(glob, text, 0) == 0)
            return TRUE;
    }
    return FALSE;
}

const char *img_list_nearest(const ImgList *list, const char *word)
{
    const char *nearest = NULL;
    gsize least = G_MAXSIZE;
    img_list_each (list, candidate) {
        gsize distance = img_text_distance(word, candidate);
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

char *img_list_join(const ImgList *list, const char *separator)
{
    GString *joined = g_string_new(NULL);
    img_list_each (list, text) {
        g_string_append(joined, text_index > 0 ? separator : "");
        g_string_append(joined, text);
    }
    return g_string_free(joined, FALSE);
}

char *img_list_for_shell(const ImgList *words)
{
    g_autoptr(ImgList) quoted = img_list_new();
    img_list_each (words, word) {
        if (img_text_matches("[\\w./=-]+", word))
            img_list_add(quoted, word);
        else
            g_ptr_array_add(quoted, g_shell_quote(word));
    }
    return img_list_join(quoted, " ");
}

char *img_list_to_lines(const ImgList *list)
{
    GString *text = g_string_new(NULL);
    img_list_each (list, line)
        g_string_append_printf(text, "%s\n", line);
    return g_string_free(text, FALSE);
}
