#include "verb.h"

const Verb verb_explain = {.print = print_spec};
