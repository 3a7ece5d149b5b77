/* print.h: results as text, in the forms that several verbs share. */
#pragma once

#include "core/json.h"
#include "core/text.h"

#include <stdio.h>

/* Writes @text without the control characters that an image or a server may have put in it. */
void print_harmless(FILE *stream, const char *text);

/* Writes each line of @text after @indent. */
void print_indented(FILE *stream, const char *indent, const char *text);

/* Aligns the members named in @columns, parted by spaces, of each of @rows. A column whose name
 * follows a ? is left out if no row has it. */
void print_table(const json_t *rows, const char *columns, gboolean with_headings);

void print_spec(const json_t *result);
void print_checks(const json_t *checks);

/* Writes each of the "failures" of @result, with its images and its log. */
void print_failures(FILE *stream, const json_t *result);

/* On standard error: the "error" of each of @items that has one, under its member @label. */
void print_errors(const json_t *items, const char *label);

/* Writes the "gpu" of @verdict after @lead, if it has one. */
void print_gpu(const char *lead, const json_t *verdict);

/* On standard error: each of the "databases" of @result that is old or missing. */
void print_databases(const json_t *result);

/* A nightly's counts and warnings. */
void print_night(const json_t *night);

/* The "to_pull" of @result, in words. */
char *print_cost(const json_t *result);

/* What each of @images that was pushed costs a runner. */
void print_costs(const json_t *images);
