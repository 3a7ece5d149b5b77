#include "print.h"
#include "verb.h"

static void print(const json_t *result)
{
    print_table(json_object_get(result, "images"), "name", FALSE);
}

const Verb verb_list = {.print = print};
