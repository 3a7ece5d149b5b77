/* help.h: the help. The man page and completion are made from it. */
#pragma once

#include "commands/command.h"

/* Prints the help of @verb; with IMG_VERB_NONE, of the whole program. */
void help_print(ImgVerb verb);
