#include "commands/handlers.h"

const ImgHandler IMG_HANDLERS[IMG_VERB_NONE] = {
#define VERB(id, name, handler, ...) handler,
#include "commands/verbs.def"
#undef VERB
};
