#include "config/yaml.h"

#include "core/conflict.h"
#include "core/text.h"

#include <yaml.h>

/* In UTF-8: the spaces that web pages and word processors use, which to YAML are letters. */
#define ODD_SPACE                                                                                  \
    "\\xc2\\xa0|\\xe2\\x80[\\x80-\\x8b\\xaf]|\\xe2\\x81[\\x9f\\xa0]|\\xe3\\x80\\x80|"              \
    "\\xef\\xbb\\xbf"

enum { DEPTH_LIMIT = 32, EXPANDED_LIMIT = 4 * IMG_YAML_SIZE_LIMIT, VALUE_COST = 16 };

/* Holds a reference, so that no other value can come to have the same address. */
typedef struct {
    ImgPlace place;
    json_t *value;
    gsize weight, height; /* Its size and its depth with every anchor written out. */
} Node;

struct ImgYaml {
    char *file;
    json_t *root;
    GHashTable *nodes; /* json_t -> Node */
};

typedef struct {
    ImgYaml *yaml;
    const char *text;
    yaml_parser_t parser;
    yaml_event_t event;
    GHashTable *anchors; /* name -> Node */
    gsize weight;
} Reader;

static void node_free(gpointer data)
{
    Node *node = data;
    json_decref(node->value);
    g_free(node);
}

static gboolean fail_here(const Reader *reader, GError **error, const char *message,
                          const char *detail)
{
    return img_fail(error, IMG_ERROR_INVALID, "%s:%zu: %s%s", reader->yaml->file,
                    reader->event.start_mark.line + 1, message, detail);
}

static gboolean refuse_odd_space(const Reader *reader, gsize line, const char *space,
                                 GError **error)
{
    return img_fail(error, IMG_ERROR_INVALID,
                    "%s:%zu: a no-break space or its like (U+%04X), as pasted text has, which YAML "
                    "does not take for a space; type a plain space there",
                    reader->yaml->file, line, g_utf8_get_char(space));
}

/* The parser stumbles at or after what was pasted, and cannot say what that was. */
static gboolean refuse_pasted(const Reader *reader, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(reader->text, "\n", -1);
    for (gsize i = 0; lines[i] && i <= reader->parser.problem_mark.line; i++) {
        g_auto(GStrv) space =
            img_text_capture("(?:[^#\"']|\"[^\"]*\"|'[^']*')*?(" ODD_SPACE ").*", lines[i]);
        if (space)
            return refuse_odd_space(reader, i + 1, space[0], error);
        if (img_text_matches("(```|~~~)[\\w` ~]*", lines[i]))
            return img_fail(error, IMG_ERROR_INVALID,
                            "%s:%zu: a Markdown fence, which is no YAML; delete this line",
                            reader->yaml->file, i + 1);
    }
    return TRUE;
}

/* Such a space is refused only where it was meant as syntax. Elsewhere it is the user's text. */
static gboolean check_plain(const Reader *reader, GError **error)
{
    const yaml_event_t *event = &reader->event;
    if (event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE ||
        g_str_is_ascii((char *)event->data.scalar.value))
        return TRUE;
    g_auto(GStrv) space =
        img_text_capture("(?|(?:-|\\S*:)?(" ODD_SPACE ").*|.*(" ODD_SPACE ")(?:#.*)?)",
                         (char *)event->data.scalar.value);
    return !space || refuse_odd_space(reader, event->start_mark.line + 1, space[0], error);
}

static gboolean advance(Reader *reader, GError **error)
{
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return TRUE;
    if (!refuse_pasted(reader, error))
        return FALSE;
    reader->event.start_mark = reader->parser.problem_mark;
    if (reader->parser.error == YAML_READER_ERROR) {
        for (gsize i = 0; i < reader->parser.problem_offset && reader->text[i]; i++)
            reader->event.start_mark.line += reader->text[i] == '\n';
    }
    gboolean at_tab = *g_utf8_offset_to_pointer(
                          reader->text, (glong)MIN(reader->parser.problem_mark.index,
                                                   (gsize)g_utf8_strlen(reader->text, -1))) == '\t';
    return fail_here(reader, error, img_text_or(reader->parser.problem, "not YAML"),
                     at_tab ? ": a tab; indent with spaces" : "");
}

static Node *add_node(Reader *reader, json_t *value)
{
    const yaml_event_t *event = &reader->event;
    Node *node =
        img_new(Node, {event->start_mark.line + 1, event->start_mark.index, event->end_mark.index},
                value, .weight = VALUE_COST);
    g_hash_table_insert(reader->yaml->nodes, value, node);
    return node;
}

static Node *read_node(Reader *reader, gsize depth, GError **error);

static Node *read_scalar(Reader *reader)
{
    const char *text = (char *)reader->event.data.scalar.value;
    gboolean null = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                    (img_text_is(text, "~") || img_text_is(text, "null"));
    Node *node = add_node(reader, img_json_string(null ? "" : text));
    node->weight += reader->event.data.scalar.length;
    return node;
}

static gboolean add_member(Reader *reader, json_t *object, const Node *key, Node *value,
                           GPtrArray *merged, GError **error)
{
    const char *name = json_string_value(key->value);
    if (!name)
        return img_yaml_fail(
            reader->yaml, key->value, error,
            "a key must be plain text; put quotes around a value that starts with '{'");
    if (json_object_get(object, name))
        return img_yaml_fail(reader->yaml, key->value, error, "the key '%s' is given twice", name);
    if (value->place.line > key->place.line)
        value->place.line = key->place.line;
    if (!img_text_is(name, "<<")) {
        json_object_set(object, name, value->value);
        return TRUE;
    }
    g_ptr_array_add(merged, value->value);
    img_json_each (value->value, each)
        g_ptr_array_add(merged, each);
    return TRUE;
}

static Node *read_collection(Reader *reader, gsize depth, GError **error)
{
    gboolean mapping = reader->event.type == YAML_MAPPING_START_EVENT;
    Node *node = add_node(reader, mapping ? json_object() : json_array());
    g_autoptr(GPtrArray) merged = g_ptr_array_new();
    for (const Node *key = NULL; advance(reader, error);) {
        if (reader->event.type == YAML_MAPPING_END_EVENT ||
            reader->event.type == YAML_SEQUENCE_END_EVENT) {
            for (guint i = 0; i < merged->len; i++)
                json_object_update_missing(node->value, merged->pdata[i]);
            return node;
        }
        Node *inner = read_node(reader, depth + 1, error);
        if (!inner || (key && !add_member(reader, node->value, key, inner, merged, error)))
            return NULL;
        node->weight += inner->weight;
        node->height = MAX(node->height, inner->height + 1);
        if (mapping)
            key = key ? NULL : inner;
        else
            json_array_append(node->value, inner->value);
    }
    return NULL;
}

static gboolean within_limits(Reader *reader, gsize depth, gsize weight, GError **error)
{
    reader->weight += weight;
    if (depth > DEPTH_LIMIT)
        return fail_here(reader, error, "nested deeper than the limit of 32", "");
    if (reader->weight > EXPANDED_LIMIT)
        return fail_here(reader, error,
                         "with its anchors written out, this is past the limit of 16 MiB", "");
    return TRUE;
}

static Node *read_node(Reader *reader, gsize depth, GError **error)
{
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT) {
        Node *node = g_hash_table_lookup(reader->anchors, event->data.alias.anchor);
        if (!node) {
            fail_here(reader, error, "no complete anchor comes before *",
                      (char *)event->data.alias.anchor);
            return NULL;
        }
        if (!within_limits(reader, depth + node->height, node->weight, error))
            return NULL;
        return node;
    }
    gboolean scalar = event->type == YAML_SCALAR_EVENT;
    const yaml_char_t *collection_anchor = event->type == YAML_MAPPING_START_EVENT
                                               ? event->data.mapping_start.anchor
                                               : event->data.sequence_start.anchor;
    g_autofree char *anchor =
        g_strdup((char *)(scalar ? event->data.scalar.anchor : collection_anchor));
    if (!within_limits(reader, depth + !scalar, VALUE_COST, error))
        return NULL;
    if (scalar && !check_plain(reader, error))
        return NULL;
    Node *node = scalar ? read_scalar(reader) : read_collection(reader, depth, error);
    if (node && anchor)
        g_hash_table_replace(reader->anchors, g_steal_pointer(&anchor), node);
    return node;
}

static gboolean read_stream(Reader *reader, GError **error)
{
    while (advance(reader, error)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return TRUE;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (!advance(reader, error))
            return FALSE;
        const Node *node = read_node(reader, 0, error);
        if (!node)
            return FALSE;
        if (img_text_is(json_string_value(node->value), ""))
            continue;
        if (reader->yaml->root)
            return img_yaml_fail(reader->yaml, node->value, error,
                                 "a second document; take out the '---' before it");
        reader->yaml->root = json_incref(node->value);
    }
    return FALSE;
}

ImgYaml *img_yaml_parse(const char *text, const char *file, GError **error)
{
    if (!img_conflict_refuse(text, file, error))
        return NULL;
    g_autoptr(ImgYaml) yaml = img_new(ImgYaml, .file = g_strdup(file),
                                      .nodes = g_hash_table_new_full(NULL, NULL, NULL, node_free));
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Reader reader = {.yaml = yaml, .text = text, .anchors = anchors};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, strlen(text));
    gboolean read = read_stream(&reader, error);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    if (!yaml->root)
        yaml->root = json_object();
    return read ? g_steal_pointer(&yaml) : NULL;
}

void img_yaml_free(ImgYaml *yaml)
{
    if (!yaml)
        return;
    g_hash_table_unref(yaml->nodes);
    json_decref(yaml->root);
    g_free(yaml->file);
    g_free(yaml);
}

json_t *img_yaml_root(const ImgYaml *yaml)
{
    return yaml->root;
}

const ImgPlace *img_yaml_place(const ImgYaml *yaml, const json_t *value)
{
    const Node *node = g_hash_table_lookup(yaml->nodes, value);
    return node ? &node->place : NULL;
}

gsize img_yaml_line(const ImgYaml *yaml, const json_t *value)
{
    const ImgPlace *place = img_yaml_place(yaml, value);
    return place ? place->line : 1;
}

gboolean img_yaml_fail(const ImgYaml *yaml, const json_t *value, GError **error, const char *format,
                       ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);

    return img_fail(error, IMG_ERROR_INVALID, "%s:%zu: %s", yaml->file, img_yaml_line(yaml, value),
                    message);
}
