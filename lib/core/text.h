/* core/text.h: text as people write it. The caller frees what is returned without const. */
#pragma once

#include "core/error.h"
#include "core/list.h"

#include <string.h>

/* Equality under which NULL equals nothing. */
static inline gboolean img_text_is(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

/* @text, unless it is NULL or empty. */
static inline const char *img_text_or(const char *text, const char *otherwise)
{
    return text && *text ? text : otherwise;
}

/* Frees *@text, and puts a copy of @with, which may be NULL, in its place. */
void img_text_assign(char **text, const char *with);

/* Where @text is among @choices, which end with NULL; -1 if it is not. */
int img_text_choice(const char *const *choices, const char *text);

/* Whether the regular expression @pattern, a constant of ours, matches all of @text. */
gboolean img_text_matches(const char *pattern, const char *text);

/* Whether the regular expression @pattern, a constant of ours, matches anywhere in @text. */
gboolean img_text_has(const char *pattern, const char *text);

/* The groups of a match of @pattern with all of @text, from 0, with "" for those that took no part;
 * NULL if there is no match. */
GStrv img_text_capture(const char *pattern, const char *text);

/* Of texts: the first group of each match of @pattern, wherever in @text they are. */
GPtrArray *img_text_find_all(const char *pattern, const char *text);

/* A copy of @text as far as its first line end. */
char *img_text_first_line(const char *text);

/* A copy of @text without the matches of @pattern, wherever in it they are. */
char *img_text_remove(const char *pattern, const char *text);

/* A copy without a byte order mark, and with LF for CRLF or CR line ends. */
char *img_text_clean(const char *data, gsize size);

/* A UTF-8 file, cleaned. */
char *img_text_load(const char *path, GError **error);

/* How many edits lead from @a, whatever its case, to @b. */
gsize img_text_distance(const char *a, const char *b);

/* @name in lower case, with - for each _ and dot: installers and their records spell a package in
 * any of those ways. */
char *img_text_fold_name(const char *name);
