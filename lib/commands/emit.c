#include "commands/emit.h"

#include "core/text.h"

#include <yaml.h>

static int add_text(yaml_document_t *document, const char *text, gboolean plain)
{
    return yaml_document_add_scalar(document, NULL, (yaml_char_t *)text, -1,
                                    plain ? YAML_ANY_SCALAR_STYLE
                                          : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

static int add_value(yaml_document_t *document, const json_t *value)
{
    if (json_is_string(value))
        return add_text(document, json_string_value(value),
                        !img_text_matches("(?i)[-+.0-9].*|true|false|yes|no|on|off|null|~|",
                                          json_string_value(value)));
    if (!json_is_object(value) && !json_is_array(value)) {
        g_autofree char *text = img_json_dump(value);
        return add_text(document, text, TRUE);
    }
    int node = json_is_object(value)
                   ? yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE)
                   : yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
    img_json_each (value, item)
        yaml_document_append_sequence_item(document, node, add_value(document, item));
    img_json_each_member (value, key, member) {
        int name = add_text(document, key, TRUE);
        yaml_document_append_mapping_pair(document, node, name, add_value(document, member));
    }
    return node;
}

static int collect(void *text, unsigned char *bytes, size_t size)
{
    g_string_append_len(text, (char *)bytes, (gssize)size);
    return 1;
}

char *img_emit_yaml(const json_t *documents)
{
    GString *text = g_string_new(NULL);
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, collect, text);
    yaml_emitter_set_width(&emitter, -1);
    img_json_each (documents, value) {
        yaml_document_t document;
        yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1);
        add_value(&document, value);
        yaml_emitter_dump(&emitter, &document);
    }
    yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
    return g_string_free(text, FALSE);
}
