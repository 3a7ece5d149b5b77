/* config/catalog.h: images/catalog.yaml. Immutable; threads may share it. */
#pragma once

#include "config/yaml.h"

enum { IMG_CATALOG_IMAGE_LIMIT = 10000 };

typedef struct {
    ImgYaml *yaml;
    json_t *settings; /* The file's top level, with the default `bases` filled in. */
    json_t *entries;  /* name -> its entry, in the file's order, with matrices expanded. */
} ImgCatalog;

/* Every error names @file and a line. */
ImgCatalog *img_catalog_parse(const char *text, const char *file, const json_t *schema,
                              GError **error);
void img_catalog_free(ImgCatalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgCatalog, img_catalog_free)

/* The names that @patterns stand for, each once. A glob must match something in the catalog; any
 * other text is a name as it is. No patterns means all of the catalog. The caller owns the result.
 */
json_t *img_catalog_select(const ImgCatalog *catalog, const json_t *patterns, GError **error);

/* Names are compared without case or surrounding spaces. The caller frees the result. */
char *img_catalog_fold(const char *name);
