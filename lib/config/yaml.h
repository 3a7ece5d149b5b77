/* config/yaml.h: a YAML file as JSON values that remember where they were written.
 * Every scalar is a string, so 3.10 stays 3.10; a null is "". */
#pragma once

#include "core/json.h"

enum { IMG_YAML_SIZE_LIMIT = 4 << 20 };

typedef struct ImgYaml ImgYaml;

/* Where a scalar stands in the text, in characters, with its quotes if it has any. */
typedef struct {
    gsize line, start, end;
} ImgPlace;

/* @file is for messages. Refuses deep nesting, repeated keys, and anchors that expand too far. */
ImgYaml *img_yaml_parse(const char *text, const char *file, GError **error);
void img_yaml_free(ImgYaml *yaml);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgYaml, img_yaml_free)

/* Borrowed. An empty file is an empty object. */
json_t *img_yaml_root(const ImgYaml *yaml);
const ImgPlace *img_yaml_place(const ImgYaml *yaml, const json_t *value);

/* The line of @value; 1 if it is not from the file. */
gsize img_yaml_line(const ImgYaml *yaml, const json_t *value);

/* Sets IMG_ERROR_INVALID, as "file:line: message" with the line of @value. Returns FALSE. */
gboolean img_yaml_fail(const ImgYaml *yaml, const json_t *value, GError **error, const char *format,
                       ...) G_GNUC_PRINTF(4, 5);
