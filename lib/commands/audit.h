/* commands/audit.h: what `audit` and `find` both put in their results. */
#pragma once

#include "core/json.h"
#include "published/inventories.h"

/* Its "name", "tag", "digest" and "ref". */
json_t *img_result_of_inventoried(const ImgInventoried *image);

/* Its "package", "version", "kind" and "place", and its "source" and "platform" if it has them. */
json_t *img_result_of_package(const ImgPackage *package);

/* Sets "databases" to those that have been looked for. */
void img_result_set_databases(json_t *result, ImgDatabases *databases);
