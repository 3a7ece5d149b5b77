/* config/schema.h: checking a YAML file against one of our JSON Schemas, which editors use too. */
#pragma once

#include "config/yaml.h"

/* Fails, saying where the data files should be, unless there is one at @path. */
gboolean img_schema_is_there(const char *path, GError **error);

json_t *img_schema_load(const char *path, GError **error);

/* Knows $ref, anyOf (chosen by shape), allOf (in place of properties), type, properties,
 * propertyNames, additionalProperties, required, items, enum and pattern; a title says what a
 * pattern expects. Known keys whose value is empty are taken out of the document, as if they had
 * not been written. */
gboolean img_schema_check(const json_t *schema, const ImgYaml *yaml, GError **error);
