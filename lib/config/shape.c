#include "config/shape.h"

#include "core/text.h"
#include "core/units.h"

static const json_t *find_value(const json_t *value, const char *path)
{
    while (value && *path) {
        gsize length = strcspn(path, ".");
        g_autofree char *key = path[length] ? g_strndup(path, length) : NULL;
        value = json_object_get(value, key ? key : path);
        path += length + (key != NULL);
    }
    return value;
}

/* YAML has True and TRUE for true. */
static int choose(const char *const *choices, const char *text)
{
    g_autofree char *lower = text ? g_ascii_strdown(text, -1) : NULL;
    return MAX(img_text_choice(choices, lower), 0);
}

static void set_single(const ImgField *field, const char *text, void *member)
{
    gint64 *number = member;
    if (field->kind == IMG_FIELD_TEXT)
        img_text_assign(member, text);
    else if (field->kind == IMG_FIELD_FLAG)
        *(gboolean *)member = text && g_ascii_strcasecmp(text, "true") == 0;
    else if (field->kind == IMG_FIELD_SECONDS)
        *number = img_units_seconds(text, *number);
    else if (field->kind == IMG_FIELD_NUMBER)
        *number = img_units_number(text, *number);
    else
        *(int *)member = choose(field->choices, text);
}

void img_shape_start(const ImgShape *shape, void *target)
{
    for (const ImgField *field = shape->fields; field->path; field++) {
        void *member = G_STRUCT_MEMBER_P(target, field->offset);
        if (field->kind == IMG_FIELD_STRUCT)
            img_shape_start(field->shape, member);
        else if (img_text_is(field->otherwise, "-1"))
            *(gint64 *)member = -1;
        else if (field->otherwise)
            set_single(field, field->otherwise, member);
    }
}

static void read_array(const ImgField *field, const ImgYaml *yaml, const json_t *value,
                       GPtrArray **array)
{
    if (field->kind == IMG_FIELD_WHOLE_LIST)
        g_clear_pointer(array, img_array_free);
    if (!*array)
        *array = img_array_new(g_free);
    img_list_add(*array, json_string_value(value));
    img_json_each (value, item) {
        if (field->shape)
            g_ptr_array_add(*array, img_shape_new(field->shape, yaml, item));
        else
            img_list_add(*array, json_string_value(item));
    }
}

static void read_map(const ImgField *field, const ImgYaml *yaml, const json_t *value, ImgMap **map)
{
    if (!*map)
        *map =
            field->kind == IMG_FIELD_MAP_OF_LISTS ? img_map_new_of(img_array_free) : img_map_new();
    img_json_each_member (value, key, item) {
        if (field->shape && img_map_find(*map, key))
            img_shape_clear(field->shape, img_map_find(*map, key));
        if (field->shape)
            img_map_put(*map, key, img_shape_new(field->shape, yaml, item));
        else if (field->kind == IMG_FIELD_MAP_OF_LISTS)
            img_map_put(*map, key, img_json_to_list(item));
        else
            img_map_set(*map, key, json_string_value(item));
    }
}

static void read_field(const ImgField *field, const ImgYaml *yaml, const json_t *value,
                       void *member)
{
    switch (field->kind) {
    case IMG_FIELD_LIST:
    case IMG_FIELD_WHOLE_LIST:
    case IMG_FIELD_STRUCTS:
        read_array(field, yaml, value, member);
        break;
    case IMG_FIELD_MAP:
    case IMG_FIELD_MAP_OF_LISTS:
    case IMG_FIELD_MAP_OF_STRUCTS:
        read_map(field, yaml, value, member);
        break;
    case IMG_FIELD_STRUCT:
        img_shape_read(field->shape, yaml, value, member);
        break;
    case IMG_FIELD_AS_WRITTEN:
        *(char **)member = img_json_dump(value);
        break;
    case IMG_FIELD_LINE:
        *(gsize *)member = img_yaml_line(yaml, value);
        break;
    default:
        set_single(field, json_string_value(value), member);
    }
}

void img_shape_read(const ImgShape *shape, const ImgYaml *yaml, const json_t *written, void *target)
{
    for (const ImgField *field = shape->fields; field->path; field++) {
        const json_t *value = find_value(written, field->path);
        if (value)
            read_field(field, yaml, value, G_STRUCT_MEMBER_P(target, field->offset));
    }
}

void *img_shape_new(const ImgShape *shape, const ImgYaml *yaml, const json_t *written)
{
    void *target = g_malloc0(shape->size);
    img_shape_start(shape, target);
    img_shape_read(shape, yaml, written, target);
    return target;
}

static void clear_field(const ImgField *field, void *member)
{
    switch (field->kind) {
    case IMG_FIELD_TEXT:
    case IMG_FIELD_AS_WRITTEN:
        g_free(*(char **)member);
        break;
    case IMG_FIELD_LIST:
    case IMG_FIELD_WHOLE_LIST:
        img_array_free(*(ImgList **)member);
        break;
    case IMG_FIELD_MAP:
    case IMG_FIELD_MAP_OF_LISTS:
        img_map_free(*(ImgMap **)member);
        break;
    case IMG_FIELD_STRUCT:
        img_shape_clear(field->shape, member);
        break;
    case IMG_FIELD_STRUCTS:
        img_foreach (void *, item, *(GPtrArray **)member)
            img_shape_clear(field->shape, item);
        img_array_free(*(GPtrArray **)member);
        break;
    case IMG_FIELD_MAP_OF_STRUCTS:
        img_map_each (*(ImgMap **)member, pair)
            img_shape_clear(field->shape, pair->item);
        img_map_free(*(ImgMap **)member);
        break;
    default:
        break;
    }
}

void img_shape_clear(const ImgShape *shape, void *target)
{
    for (const ImgField *field = shape->fields; field->path; field++)
        clear_field(field, G_STRUCT_MEMBER_P(target, field->offset));
}

void img_shape_anchor(char **path, const char *home)
{
    if (!*path)
        return;
    g_autofree char *written = *path;
    *path = g_canonicalize_filename(written, home);
}
