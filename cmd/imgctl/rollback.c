#include "print.h"
#include "verb.h"

static void print(const json_t *result)
{
    print_indented(stdout, "latest is now ", img_json_text(result, "ref"));
    print_indented(stdout, "held: ", img_json_text(result, "held"));
}

const Verb verb_rollback = {.print = print};
