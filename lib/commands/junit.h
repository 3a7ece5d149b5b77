/* commands/junit.h: results as JUnit XML, for CI systems. */
#pragma once

#include "core/json.h"

/* One suite for each of @images: {name, checks, error}. */
char *img_junit_write(const json_t *images);
