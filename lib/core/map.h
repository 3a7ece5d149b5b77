/* core/map.h: values by name, in the order in which the names were first given. Whatever only reads
 * takes NULL as empty, and may be done by several threads. */
#pragma once

#include "core/list.h"

typedef struct ImgMap ImgMap;

typedef struct {
    char *key;
    union {
        char *text;    /* In a map of texts. */
        gpointer item; /* In any other. */
    };
} ImgPair;

#define img_map_each(map, pair) img_foreach (const ImgPair *, pair, img_map_pairs(map))

/* A map of texts, which stores copies of them. */
ImgMap *img_map_new(void);

/* A map of items, which it frees with @item_free unless that is NULL. */
ImgMap *img_map_new_full(GDestroyNotify item_free);
#define img_map_new_of(item_free) img_map_new_full((GDestroyNotify)(item_free))

/* Accepts NULL. */
void img_map_free(ImgMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgMap, img_map_free)

const GPtrArray *img_map_pairs(const ImgMap *map);
gsize img_map_size(const ImgMap *map);

/* Takes @item. */
void img_map_put(ImgMap *map, const char *key, gpointer item);

/* Returns whether @key was there. */
gboolean img_map_remove(ImgMap *map, const char *key);

/* Borrowed; NULL if there is none, or if @key is NULL. */
gpointer img_map_find(const ImgMap *map, const char *key);

/* In a map of ImgList: borrows the list under @key, which is first made if there is none. */
ImgList *img_map_list(ImgMap *map, const char *key);

/* In a map of GPtrArray that do not own their items: borrows the array under @key, which is first
 * made if there is none. */
GPtrArray *img_map_array(ImgMap *map, const char *key);

ImgList *img_map_keys(const ImgMap *map);
GPtrArray *img_map_sorted(const ImgMap *map); /* Of its own ImgPair, by key. */

/* For maps of texts only. Setting a NULL @text changes nothing. */
const char *img_map_get(const ImgMap *map, const char *key);
void img_map_set(ImgMap *map, const char *key, const char *text);
void img_map_setf(ImgMap *map, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);
void img_map_update(ImgMap *map, const ImgMap *from);
ImgMap *img_map_copy(const ImgMap *map);
gboolean img_map_equal(const ImgMap *a, const ImgMap *b);
