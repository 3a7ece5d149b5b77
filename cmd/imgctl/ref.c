#include "verb.h"

static void print(const json_t *result)
{
    print_indented(stdout, "", img_json_text(result, "ref"));
}

const Verb verb_ref = {.print = print};
