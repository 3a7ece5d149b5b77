#include "verb.h"

static void print(const json_t *result)
{
    if (!img_json_text(result, "error"))
        print_indented(stdout, "", img_json_text(result, "command"));
}

const Verb verb_render = {.print = print};
