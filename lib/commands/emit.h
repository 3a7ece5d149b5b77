/* commands/emit.h: JSON values as YAML that people can read. */
#pragma once

#include "core/json.h"

/* One document for each of @documents. The caller frees the result. */
char *img_emit_yaml(const json_t *documents);
