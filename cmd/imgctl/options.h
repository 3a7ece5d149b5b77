/* options.h: reading the command line, and explaining it. */
#pragma once

#include "commands/command.h"

/* Fills @command, as far as it gets. Options may stand before or after the verb. */
gboolean options_parse(char **arguments, ImgCommand *command, GError **error);

/* The long name of @option, without its "--". */
char *options_spell(const ImgOptionRow *option);

/* Prints the help of @verb; with IMG_VERB_NONE, of the whole program. */
void help_print(ImgVerb verb);
