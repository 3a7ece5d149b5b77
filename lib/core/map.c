#include "core/map.h"

#include "core/text.h"

enum { SEARCHED_IN_ORDER = 16 }; /* Up to this size, an index costs more than it saves. */

struct ImgMap {
    GPtrArray *pairs;
    GHashTable *index; /* key -> ImgPair, or NULL. */
    GDestroyNotify item_free;
};

ImgMap *img_map_new_full(GDestroyNotify item_free)
{
    return img_new(ImgMap, .pairs = g_ptr_array_new_full(SEARCHED_IN_ORDER, g_free),
                   .item_free = item_free);
}

ImgMap *img_map_new(void)
{
    return img_map_new_full(g_free);
}

static void free_item(const ImgMap *map, const ImgPair *pair)
{
    if (map->item_free)
        map->item_free(pair->item);
}

void img_map_free(ImgMap *map)
{
    if (!map)
        return;
    img_map_each (map, pair)
        free_item(map, pair);
    g_clear_pointer(&map->index, g_hash_table_unref);
    g_ptr_array_unref(map->pairs);
    g_free(map);
}

const GPtrArray *img_map_pairs(const ImgMap *map)
{
    return map ? map->pairs : NULL;
}

gsize img_map_size(const ImgMap *map)
{
    return img_count(img_map_pairs(map));
}

static ImgPair *find_pair(const ImgMap *map, const char *key)
{
    if (!map || !key)
        return NULL;
    if (map->index)
        return g_hash_table_lookup(map->index, key);
    img_foreach (ImgPair *, pair, map->pairs) {
        if (*pair->key == *key && strcmp(pair->key, key) == 0)
            return pair;
    }
    return NULL;
}

static ImgPair *add_pair(ImgMap *map, const char *key)
{
    gsize size = strlen(key) + 1;
    ImgPair *pair = g_malloc(sizeof *pair + size);
    pair->key = memcpy(pair + 1, key, size);
    g_ptr_array_add(map->pairs, pair);
    if (map->index) {
        g_hash_table_insert(map->index, pair->key, pair);
    } else if (map->pairs->len > SEARCHED_IN_ORDER) {
        map->index = g_hash_table_new(g_str_hash, g_str_equal);
        img_foreach (ImgPair *, each, map->pairs)
            g_hash_table_insert(map->index, each->key, each);
    }
    return pair;
}

void img_map_put(ImgMap *map, const char *key, gpointer item)
{
    ImgPair *pair = find_pair(map, key);
    if (pair)
        free_item(map, pair);
    else
        pair = add_pair(map, key);
    pair->item = item;
}

gboolean img_map_remove(ImgMap *map, const char *key)
{
    ImgPair *pair = find_pair(map, key);
    if (!pair)
        return FALSE;
    if (map->index)
        g_hash_table_remove(map->index, key);
    free_item(map, pair);
    return g_ptr_array_remove(map->pairs, pair);
}

gpointer img_map_find(const ImgMap *map, const char *key)
{
    const ImgPair *pair = find_pair(map, key);
    return pair ? pair->item : NULL;
}

ImgList *img_map_list(ImgMap *map, const char *key)
{
    if (!img_map_find(map, key))
        img_map_put(map, key, img_list_new());
    return img_map_find(map, key);
}

GPtrArray *img_map_array(ImgMap *map, const char *key)
{
    if (!img_map_find(map, key))
        img_map_put(map, key, g_ptr_array_new());
    return img_map_find(map, key);
}

ImgList *img_map_keys(const ImgMap *map)
{
    ImgList *keys = img_list_new();
    img_map_each (map, pair)
        img_list_add(keys, pair->key);
    return keys;
}

static int compare_keys(gconstpointer a, gconstpointer b)
{
    return strcmp((*(ImgPair *const *)a)->key, (*(ImgPair *const *)b)->key);
}

GPtrArray *img_map_sorted(const ImgMap *map)
{
    GPtrArray *sorted = g_ptr_array_sized_new(img_map_size(map));
    img_foreach (ImgPair *, pair, img_map_pairs(map))
        g_ptr_array_add(sorted, pair);
    g_ptr_array_sort(sorted, compare_keys);
    return sorted;
}

const char *img_map_get(const ImgMap *map, const char *key)
{
    return img_map_find(map, key);
}

void img_map_set(ImgMap *map, const char *key, const char *text)
{
    if (text)
        img_map_put(map, key, g_strdup(text));
}

void img_map_setf(ImgMap *map, const char *key, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    img_map_put(map, key, g_strdup_vprintf(format, args));
    va_end(args);
}

void img_map_update(ImgMap *map, const ImgMap *from)
{
    img_map_each (from, pair)
        img_map_set(map, pair->key, pair->text);
}

ImgMap *img_map_copy(const ImgMap *map)
{
    ImgMap *copy = img_map_new();
    img_map_update(copy, map);
    return copy;
}

gboolean img_map_equal(const ImgMap *a, const ImgMap *b)
{
    img_map_each (a, pair) {
        if (!img_text_is(pair->text, img_map_get(b, pair->key)))
            return FALSE;
    }
    return img_map_size(a) == img_map_size(b);
}
