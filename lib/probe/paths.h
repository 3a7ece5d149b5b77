/* probe/paths.h: paths and small files. The probe runs once and ends, so every string that it makes
 * is interned: nothing returned as const is freed, and equal strings are equal pointers. */
#pragma once

#include "core/text.h"

#define IMG_PROBE_HOME "/imgctl-checks" /* Where imgctl puts the probe and the checks' sources. */

/* The folder in which the probe may write. */
const char *img_path_work(void);

const char *img_format(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Group @index of a match of all of @text, or NULL. Accepts NULL. */
const char *img_group(const char *pattern, const char *text, guint index);

/* The number that @text starts with; 0 if there is none. Accepts NULL. */
guint img_number(const char *text);

/* A variable's value; NULL if it is unset or empty. */
const char *img_variable(const char *name);

/* The image's processor, which under emulation is not the probe's. */
const char *img_processor(void);

/* The words of @text, without the empty ones. Accepts NULL. */
GPtrArray *img_split(const char *text, const char *separators);

/* Adds @item unless @array has that very pointer. */
void img_add_once(GPtrArray *array, const void *item);

/* At most @limit of @words, with the number of the rest. */
const char *img_list_words(const GPtrArray *words, guint limit);

const char *img_path_name(const char *path);
const char *img_path_folder(const char *path);

/* With links resolved; NULL if it leads nowhere. Accepts NULL. */
const char *img_path_real(const char *path);

gboolean img_path_exists(const char *path);
gboolean img_path_is_library(const char *path); /* By its name. */
gboolean img_path_is_script(const char *path);  /* By its first bytes. */
gboolean img_path_is_under(const char *path, const char *folder);

/* @folder as a literal in a pattern, then @pattern, which may have braces. */
GPtrArray *img_path_glob(const char *folder, const char *pattern);
const char *img_path_first(const char *folder, const char *pattern);

/* The program that a shell would run for @name, or NULL. */
const char *img_path_program(const char *name);

/* The first file named @name on PATH, whether or not it can be run; or NULL. */
const char *img_path_first_named(const char *name);

/* Why @path cannot be run, as the rest of a sentence that starts with it; NULL if it can. */
const char *img_path_why_not_runnable(const char *path);

/* What a file holds; NULL if it cannot be read. Accepts NULL. */
char *img_path_read(const char *path);

/* The first group of the first match of @pattern in a file, where ^ and $ match at each line. */
const char *img_path_search(const char *path, const char *pattern);

/* @path with one # for each number in it, so that builds for different versions compare equal. */
const char *img_path_without_numbers(const char *path);
