/* help.h: the help. The man page and completion are made from it. */
#pragma once

#include "commands/command.h"

/* With IMG_VERB_NONE, that of the whole program. */
void help_print(ImgVerb verb);
