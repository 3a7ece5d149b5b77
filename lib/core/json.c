#include "core/json.h"

#include "core/text.h"

json_t *img_json_walk(const json_t *root, const char *const *keys)
{
    for (; *keys; keys++)
        root = json_object_get(root, *keys);
    return (json_t *)root;
}

gboolean img_json_is_yes(const json_t *value)
{
    return json_is_true(value) || img_text_is(json_string_value(value), "true");
}

gboolean img_json_is(const json_t *object, const char *key, const char *text)
{
    return img_text_is(img_json_text(object, key), text);
}

gboolean img_json_has(const json_t *array, const char *text)
{
    img_json_each (array, item) {
        if (img_text_is(json_string_value(item), text))
            return TRUE;
    }
    return FALSE;
}

json_t *img_json_find(const json_t *array, const char *key, const char *text)
{
    img_json_each (array, item) {
        if (img_json_is(item, key, text))
            return item;
    }
    return NULL;
}

json_t *img_json_string(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string_nocheck(valid);
}

void img_json_set(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, img_json_string(text));
}

void img_json_setf(json_t *object, const char *key, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    img_json_set(object, key, text);
}

void img_json_add(json_t *array, const char *text)
{
    json_array_append_new(array, img_json_string(text));
}

json_t *img_json_ensure(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

json_t *img_json_keys(const json_t *object)
{
    json_t *keys = json_array();
    img_json_each_member (object, key, value)
        img_json_add(keys, key);
    return keys;
}

char *img_json_join(const json_t *strings, const char *separator)
{
    GString *text = g_string_new(NULL);
    img_json_each (strings, item)
        g_string_append_printf(text, "%s%s", item_index ? separator : "",
                               img_text_or(json_string_value(item), ""));
    return g_string_free(text, FALSE);
}

json_t *img_json_from_list(const ImgList *list)
{
    json_t *array = json_array();
    img_list_each (list, text)
        img_json_add(array, text);
    return array;
}

json_t *img_json_from_map(const ImgMap *map)
{
    json_t *object = json_object();
    img_map_each (map, pair)
        img_json_set(object, pair->key, pair->text);
    return object;
}

ImgList *img_json_to_list(const json_t *array)
{
    ImgList *list = img_list_new();
    img_json_each (array, item)
        img_list_add(list, json_string_value(item));
    return list;
}

ImgMap *img_json_to_map(const json_t *object)
{
    ImgMap *map = img_map_new();
    img_json_each_member (object, key, value)
        img_map_set(map, key, json_string_value(value));
    return map;
}

ImgMap *img_json_text_to_map(const char *text)
{
    g_autoptr(json_t) object = json_loads(img_text_or(text, ""), 0, NULL);
    return object ? img_json_to_map(object) : NULL;
}

/* GLib allocates with malloc, so g_free() suits what Jansson returns. */
char *img_json_dump(const json_t *value)
{
    return json_dumps(value,
                      JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

GBytes *img_json_bytes(const json_t *value)
{
    char *text = value ? img_json_dump(value) : NULL;
    return text ? g_bytes_new_take(text, strlen(text)) : NULL;
}

char *img_json_pretty(const json_t *value)
{
    g_autofree char *text =
        json_dumps(value, JSON_INDENT(2) | JSON_SORT_KEYS | JSON_REAL_PRECISION(15));
    return g_strconcat(text, "\n", NULL);
}

json_t *img_json_parse(GBytes *bytes, const char *what, ImgErrorCode code, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    json_error_t problem;
    json_t *value = json_loadb(size ? data : "", size, JSON_ALLOW_NUL, &problem);
    if (value)
        return value;
    /* Jansson quotes the text that it stopped at, which may be a secret. */
    char *quote = strstr(problem.text, " near '");
    if (quote)
        *quote = '\0';
    return img_fail_null(error, code, "%s:%d: not JSON: %s", what, problem.line, problem.text);
}

json_t *img_json_load(const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return json_object();
    g_autofree char *text = img_text_load(path, error);
    if (!text)
        return NULL;
    if (!*g_strchomp(text))
        return json_object();
    g_autoptr(GBytes) bytes = g_bytes_new_static(text, strlen(text));
    return img_json_parse(bytes, path, IMG_ERROR_INVALID, error);
}
