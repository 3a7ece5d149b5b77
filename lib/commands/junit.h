/* commands/junit.h: results as JUnit XML, for CI systems. */
#pragma once

#include "core/json.h"

/* One suite for each of @images: {name, checks, error}. The caller frees the result. */
char *img_junit_write(const json_t *images);
