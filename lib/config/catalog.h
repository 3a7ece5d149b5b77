/* config/catalog.h: images/catalog.yaml. Immutable; threads may share it. */
#pragma once

#include "config/entry.h"
#include "config/settings.h"

enum { IMG_CATALOG_IMAGE_LIMIT = 10000 };

struct ImgCatalog {
    ImgSettings *settings;
    ImgList *names; /* In the file's order, with matrices expanded. See img_entry_new(). */

    /* Private to this folder: the file, and each name's part of it. Entries are made from these one
     * at a time, since 10,000 copies of large defaults would not fit in memory. */
    struct ImgYaml *yaml;
    ImgMap *entries;
    ImgMap *origins; /* name -> the item of `images` that it came from */
    ImgMap *points;  /* name -> the value of each axis of that item's matrix, if it has one */
    ImgMap *tags;    /* name -> ImgList */
};

/* Every error names @file and a line. @schema is the path of the catalog's, and @home is as for
 * img_settings_read(). */
ImgCatalog *img_catalog_parse(const char *text, const char *file, const char *schema,
                              const char *home, GError **error);
void img_catalog_free(ImgCatalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgCatalog, img_catalog_free)

gboolean img_catalog_has(const ImgCatalog *catalog, const char *name);

/* The names that @patterns stand for, each once. A glob must match something in the catalog; any
 * other text is a name as it is. No patterns means all of the catalog. */
ImgList *img_catalog_select(const ImgCatalog *catalog, const ImgList *patterns, GError **error);

/* Fails unless it has @name. */
gboolean img_catalog_require(const ImgCatalog *catalog, const char *name, GError **error);

/* Borrowed: the `tags` of @name, as whole references; NULL if it has none. */
const ImgList *img_catalog_tags(const ImgCatalog *catalog, const char *name);

/* Borrowed, or NULL: the text that the entry of @name, or else the defaults, have under @field. */
const char *img_catalog_field(const ImgCatalog *catalog, const char *name, const char *field);

/* Whether the entry of @name, or the defaults, have anything under @field. */
gboolean img_catalog_writes(const ImgCatalog *catalog, const char *name, const char *field);

/* The `from` of @name's entry, in lower case; NULL if it has none. */
char *img_catalog_parent(const ImgCatalog *catalog, const char *name);

/* A text that changes only with what the catalog says of @name: its entry, those of the images
 * under it, and the settings that builds read. */
char *img_catalog_excerpt(const ImgCatalog *catalog, const char *name);

/* Canonical text of what is written for @name and bears on its image or its checks: its entry, the
 * defaults, and a few settings. Stored claims depend on every byte of it. */
char *img_catalog_describe(const ImgCatalog *catalog, const char *name);

/* Whether @kind is written under `bases`, and not left to its default. */
gboolean img_catalog_names_base(const ImgCatalog *catalog, const char *kind);

/* Names are compared without case or surrounding spaces. */
char *img_catalog_fold(const char *name);

/* Whether @text has the look of a name, with no registry, tag or digest. */
gboolean img_catalog_is_bare_name(const char *text);

/* A copy of the mapping @fields without @keys, which end with NULL. Anything else gives {}. */
json_t *img_catalog_without(const json_t *fields, const char *const *keys);
