/* options.h: reading the command line. */
#pragma once

#include "commands/command.h"

/* Fills @command, as far as it gets. Options may stand before or after the verb. */
gboolean options_parse(char **arguments, ImgCommand *command, GError **error);

/* The long name of @option, without its "--". The caller frees it. */
char *options_spell(const ImgOptionRow *option);
