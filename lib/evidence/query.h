/* evidence/query.h: a package that somebody looks for. Pure. */
#pragma once

#include "core/error.h"
#include "verify/packages.h"

typedef struct {
    char *name;    /* A glob, in lower case and with - for _ and . as Python's names compare. */
    char *version; /* NULL for any. */
} ImgPackageQuery;

/* Reads PACKAGE or PACKAGE=VERSION into the zeroed @query. */
gboolean img_query_parse(const char *text, ImgPackageQuery *query, GError **error);
void img_query_clear(ImgPackageQuery *query);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgPackageQuery, img_query_clear)

/* A version is matched by its own start, up to where a number ends: 3.1 by 3.1.4 and 1:3.1-2, and
 * not by 3.10. Or it is a glob. */
gboolean img_query_matches(const ImgPackageQuery *query, const char *name, const char *version);
