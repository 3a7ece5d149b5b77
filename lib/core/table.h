/* core/table.h: the .tsv files under images/. */
#pragma once

#include "core/json.h"

/* Reads tab-separated rows under a line of headings into objects. '#' starts a comment line, and
 * a cell that holds '-' is left out. */
json_t *img_table_parse(const char *text, const char *what, GError **error);

/* Reads a table as img_table_parse() does, and adds its headings to @headings, an empty list. */
json_t *img_table_parse_with_headings(const char *text, const char *what, ImgList *headings,
                                      GError **error);
