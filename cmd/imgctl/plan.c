#include "verb.h"

static void print(const json_t *result)
{
    print_table(json_object_get(result, "images"), "name key action reason", TRUE);
    print_errors(json_object_get(result, "images"), "name");
}

const Verb verb_plan = {.print = print};
