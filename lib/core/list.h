/* core/list.h: arrays of pointers, and lists of strings. What only reads takes NULL as empty. */
#pragma once

#include "core/new.h"

/* Loops over a GPtrArray, declaring @item and <item>_index. The array may grow meanwhile. */
#define img_foreach(type, item, array)                                                             \
    for (const GPtrArray *item##_all = (array); item##_all; item##_all = NULL)                     \
        for (gsize item##_index = 0; item##_all; item##_all = NULL)                                \
            for (type item = NULL;                                                                 \
                 item##_index < item##_all->len && (item = item##_all->pdata[item##_index], TRUE); \
                 item##_index++)
#define img_list_each(list, text) img_foreach (const char *, text, list)

/* An array that frees its items with @item_free. */
#define img_array_new(item_free) g_ptr_array_new_with_free_func((GDestroyNotify)(item_free))

static inline gsize img_count(const GPtrArray *array)
{
    return array ? array->len : 0;
}

/* NULL past the end. */
static inline gpointer img_at(const GPtrArray *array, gsize index)
{
    return index < img_count(array) ? array->pdata[index] : NULL;
}

/* Accepts NULL. */
void img_array_free(GPtrArray *array);

typedef GPtrArray ImgList; /* Owns its strings. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgList, img_array_free)

ImgList *img_list_new(void);
ImgList *img_list_from(const char *const *texts); /* They end with NULL. */
#define img_list_of(...) img_list_from((const char *const[]){__VA_ARGS__, NULL})
ImgList *img_list_copy(const ImgList *list);
ImgList *img_list_sorted(const ImgList *list, int (*compare)(const char *, const char *));

/* The words of @text, which may be NULL, split at any of @separators. */
ImgList *img_list_split(const char *text, const char *separators);

/* A list stores copies. A NULL @text adds nothing. */
void img_list_add(ImgList *list, const char *text);
void img_list_add_once(ImgList *list, const char *text);
void img_list_addf(ImgList *list, const char *format, ...) G_GNUC_PRINTF(2, 3);
void img_list_extend(ImgList *list, const ImgList *more);

gboolean img_list_has(const ImgList *list, const char *text);

/* Whether any shell glob in @globs matches @text. */
gboolean img_list_globs_match(const ImgList *globs, const char *text);

/* Borrowed: the string that takes the fewest edits to reach from @word. */
const char *img_list_nearest(const ImgList *list, const char *word);

char *img_list_join(const ImgList *list, const char *separator);

/* A command line for a shell, quoted where that is needed. */
char *img_list_for_shell(const ImgList *words);

/* The strings of @list, each with a line's end after it. */
char *img_list_to_lines(const ImgList *list);
