/* core/text.h: text as people write it. The caller frees what is returned without const. */
#pragma once

#include "core/json.h"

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

/* Whether the regular expression @pattern, a constant of ours, matches all of @text. */
gboolean img_text_matches(const char *pattern, const char *text);

/* The groups of such a match, from 0, with "" for those that took no part; NULL if none. */
GStrv img_text_capture(const char *pattern, const char *text);

/* Whether any shell glob in the array @globs matches @text. */
gboolean img_text_globbed(const json_t *globs, const char *text);

/* A copy without a byte order mark, and with LF for CRLF or CR line ends. */
char *img_text_clean(const char *data, gsize size);

/* A UTF-8 file, cleaned. */
char *img_text_load(const char *path, GError **error);

/* The words of @text, split at any of @separators. */
json_t *img_text_words(const char *text, const char *separators);

/* How many edits lead from @a, whatever its case, to @b. */
gsize img_text_distance(const char *a, const char *b);

/* The string in the array @known that takes the fewest edits to reach from @word. */
const char *img_text_nearest(const char *word, const json_t *known);

/* The array @words as a command line for a shell, quoted where that is needed. */
char *img_text_shell_words(const json_t *words);
