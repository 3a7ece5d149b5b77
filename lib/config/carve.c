#include "config/carve.h"

#include "config/yaml.h"
#include "core/text.h"

static void append_scalar(GString *text, const char *scalar)
{
    g_autoptr(json_t) value = json_string(scalar);
    g_autofree char *quoted = json_dumps(value, JSON_ENCODE_ANY);
    gboolean is_plain = img_text_matches("(?!null$|Null$|NULL$)[A-Za-z_/][\\w./+=-]*", scalar);
    g_string_append(text, is_plain ? scalar : quoted);
}

/* On one line, which is right both in a block and between brackets. */
static void append_value(GString *text, const json_t *value)
{
    if (json_is_string(value)) {
        append_scalar(text, json_string_value(value));
        return;
    }
    g_string_append_c(text, json_is_array(value) ? '[' : '{');
    gsize start = text->len;
    img_json_each (value, item)
        append_value(g_string_append(text, text->len > start ? ", " : ""), item);
    img_json_each_member (value, key, member) {
        append_scalar(g_string_append(text, text->len > start ? ", " : ""), key);
        append_value(g_string_append(text, ": "), member);
    }
    g_string_append_c(text, json_is_array(value) ? ']' : '}');
}

typedef struct {
    const ImgCatalog *catalog;
    const char *text, *line_end;
    GTree *insertions; /* A place in the text -> GString */
    GPtrArray *edits;
} Carving;

static const char *start_of(const Carving *carving, const json_t *value)
{
    return img_rewrite_locate(carving->text, img_yaml_place(carving->catalog->yaml, value)->start);
}

static int column_of(const Carving *carving, const char *place)
{
    const char *start = place;
    while (start > carving->text && start[-1] != '\n')
        start--;
    return (int)g_utf8_strlen(start, place - start);
}

/* Puts @lead and @value at @place, and then what parts that from the text that was there. */
static void insert(const Carving *carving, const json_t *near, const char *place, const char *lead,
                   const json_t *value, gboolean is_block)
{
    GString *added = g_tree_lookup(carving->insertions, place);
    if (!added) {
        added = g_string_new(NULL);
        g_tree_insert(carving->insertions, (gpointer)place, added);
    }
    gsize start = added->len;
    append_value(g_string_append(added, lead), value);
    g_ptr_array_add(carving->edits, img_new(ImgEdit, img_yaml_line(carving->catalog->yaml, near),
                                            g_strdup(""), g_strdup(added->str + start)));
    if (is_block)
        g_string_append_printf(added, "%s%*s", carving->line_end, column_of(carving, place), "");
    else
        g_string_append(added, ", ");
}

static void insert_before_item(const Carving *carving, const json_t *list, const json_t *item,
                               const json_t *value)
{
    const char *place = start_of(carving, item);
    const char *dash = g_strrstr_len(carving->text, place - carving->text, "-");
    gboolean is_block = *start_of(carving, list) != '[' && dash;
    insert(carving, item, is_block ? dash : place, is_block ? "- " : "", value, is_block);
}

static void exclude(const Carving *carving, const json_t *item, const json_t *points)
{
    const json_t *rules = json_object_get(item, "exclude");
    img_json_each (json_array_size(rules) > 0 ? points : NULL, point)
        insert_before_item(carving, rules, json_array_get(rules, 0), point);
    if (json_array_size(rules) > 0)
        return;
    const json_t *matrix = json_object_get(item, "matrix");
    const char *key =
        g_strrstr_len(carving->text, start_of(carving, matrix) - carving->text, "matrix");
    if (key)
        insert(carving, matrix, key - (key > carving->text && strchr("'\"", key[-1])),
               "exclude: ", points, *start_of(carving, item) != '{');
}

static void carve_item(const Carving *carving, const json_t *images, const json_t *item,
                       const ImgList *names)
{
    g_autoptr(json_t) points = json_array();
    img_list_each (names, name) {
        if (img_map_find(carving->catalog->origins, name) != item)
            continue;
        json_array_append(points, img_map_find(carving->catalog->points, name));
        g_autoptr(json_t) entry = json_pack("{ss}", "name", name);
        json_object_update(entry, img_map_find(carving->catalog->entries, name));
        insert_before_item(carving, images, item, entry);
    }
    if (json_array_size(points) > 0)
        exclude(carving, item, points);
}

static int compare_places(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    return (a > b) - (a < b);
}

static void string_free(gpointer string)
{
    g_string_free(string, TRUE);
}

char *img_carve_catalog(const ImgCatalog *catalog, const char *text, const ImgList *names,
                        GPtrArray *edits)
{
    g_autoptr(GTree) insertions = g_tree_new_full(compare_places, NULL, NULL, string_free);
    Carving carving = {catalog, text, strstr(text, "\r\n") ? "\r\n" : "\n", insertions, edits};
    const json_t *images = json_object_get(img_yaml_root(catalog->yaml), "images");
    img_json_each (images, item) {
        if (json_object_size(json_object_get(item, "matrix")) > 0)
            carve_item(&carving, images, item, names);
    }

    GString *output = g_string_new(NULL);
    const char *copied = text;
    for (GTreeNode *node = g_tree_node_first(insertions); node; node = g_tree_node_next(node)) {
        const char *place = g_tree_node_key(node);
        g_string_append_len(output, copied, place - copied);
        g_string_append(output, ((const GString *)g_tree_node_value(node))->str);
        copied = place;
    }
    return g_string_free(g_string_append(output, copied), FALSE);
}
