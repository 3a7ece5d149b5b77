#include "verb.h"

static void print(const json_t *result)
{
    print_checks(json_object_get(result, "checks"));
    print_gpu("\nGPU: ", result);
    print_indented(stdout, "\nverdict: ", img_json_text(result, "verdict"));
}

const Verb verb_test = {.print = print};
