/* evidence/query.h: a package that somebody looks for. Pure. */
#pragma once

#include "core/error.h"
#include "verify/packages.h"

typedef struct {
    char *name; /* A glob, in lower case and with - for _ and . as Python's names compare. */
    ImgList *signs, *versions; /* Each pair is a condition that a version must meet. */
} ImgPackageQuery;

/* Whether @text has the look of an advisory's id, and not of a package. */
gboolean img_query_is_advisory(const char *text);

/* Reads PACKAGE, PACKAGE=VERSION or a range such as PACKAGE>=1,<2 into the zeroed @query. */
gboolean img_query_parse(const char *text, ImgPackageQuery *query, GError **error);
void img_query_clear(ImgPackageQuery *query);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgPackageQuery, img_query_clear)

/* Whether it matches @package, or the source of that. After = a version is matched by its own
 * start, up to where a number ends: 3.1 by 3.1.4 and 1:3.1-2, and not by 3.10. Or it is a glob. An
 * epoch or a revision that the query leaves out does not count. */
gboolean img_query_matches(const ImgPackageQuery *query, const ImgPackage *package);
