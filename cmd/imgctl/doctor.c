#include "verb.h"

static void print(const json_t *result)
{
    print_checks(json_object_get(result, "checks"));
}

const Verb verb_doctor = {.print = print};
