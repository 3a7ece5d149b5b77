/* core/json.h: short forms for Jansson, in which servers, files and results are read and written.
 * Every reader accepts NULL and values of the wrong type. What is looked up is borrowed. */
#pragma once

#include "core/error.h"
#include "core/map.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Loops that declare their own variables. Each takes NULL as empty. */
#define img_json_each(array, item)                                                                 \
    for (json_t *item##_all = (json_t *)(array), *item = NULL; item##_all; item##_all = NULL)      \
        for (size_t item##_index = 0; (item = json_array_get(item##_all, item##_index));           \
             item##_index++)
#define img_json_each_member(object, key, value)                                                   \
    for (json_t *value##_all = (json_t *)(object), *value = NULL; value##_all; value##_all = NULL) \
        for (const char *key = json_object_iter_key(json_object_iter(value##_all));                \
             key && (value = json_object_iter_value(json_object_key_to_iter(key)));                \
             key = json_object_iter_key(                                                           \
                 json_object_iter_next(value##_all, json_object_key_to_iter(key))))

/* The member at a path of keys: img_json_get(config, "build", "network"). */
#define img_json_get(root, ...) img_json_walk(root, (const char *const[]){__VA_ARGS__, NULL})
#define img_json_text(root, ...) json_string_value(img_json_get(root, __VA_ARGS__))
#define img_json_int(root, ...) json_integer_value(img_json_get(root, __VA_ARGS__))
#define img_json_flag(root, ...) img_json_is_yes(img_json_get(root, __VA_ARGS__))
json_t *img_json_walk(const json_t *root, const char *const *keys);

/* JSON's true, or the text "true", as a hand-edited file may have it. */
gboolean img_json_is_yes(const json_t *value);

/* Whether member @key is the string @text. */
gboolean img_json_is(const json_t *object, const char *key, const char *text);

/* Whether @array holds the string @text. */
gboolean img_json_has(const json_t *array, const char *text);

/* The first object in @array whose @key is @text. */
json_t *img_json_find(const json_t *array, const char *key, const char *text);

/* A new string, with bytes that are not UTF-8 replaced; null for NULL. */
json_t *img_json_string(const char *text);
void img_json_set(json_t *object, const char *key, const char *text);
void img_json_setf(json_t *object, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);
void img_json_add(json_t *array, const char *text);

/* The member @key, which is first made with @make (json_object or json_array) if absent. */
json_t *img_json_ensure(json_t *object, const char *key, json_t *(*make)(void));

json_t *img_json_keys(const json_t *object);
char *img_json_join(const json_t *strings, const char *separator);
char *img_json_dump(const json_t *value); /* Compact, keys sorted: equal values give equal text. */
GBytes *img_json_bytes(const json_t *value); /* As img_json_dump(); NULL for NULL. */
char *img_json_pretty(const json_t *value);

/* Each converts texts only: what is not a string is left out, and NULL is empty. */
json_t *img_json_from_list(const ImgList *list);
json_t *img_json_from_map(const ImgMap *map);
ImgList *img_json_to_list(const json_t *array);
ImgMap *img_json_to_map(const json_t *object);

/* The string members of the JSON object in @text; NULL if @text is NULL or no JSON. */
ImgMap *img_json_text_to_map(const char *text);

/* A copy of the string at a path of keys, or NULL. */
#define img_json_dup(root, ...) g_strdup(img_json_text(root, __VA_ARGS__))

/* Fails with @code, naming @what and the line. */
json_t *img_json_parse(GBytes *bytes, const char *what, ImgErrorCode code, GError **error);

/* Reads a JSON file as people save it. A file that is absent or blank is an empty object. */
json_t *img_json_load(const char *path, GError **error);
