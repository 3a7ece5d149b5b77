/* options.h: the command line, and the help that describes it. */
#pragma once

#include "verb.h"

/* Every verb, then NULL; and the options that all of them take. */
extern const Verb *const VERBS[];
extern const Option COMMON_OPTIONS[];

/* Fills @request, and sets @verb if there is one. Options may stand before or after the verb. */
gboolean options_parse(char **arguments, const Verb **verb, json_t *request, GError **error);

/* @verb may be NULL. */
void options_print_help(const Verb *verb);
