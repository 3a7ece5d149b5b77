#include "verb.h"

static void print(const json_t *result)
{
    print_harmless(stdout, img_text_or(img_json_text(result, "text"), ""));
    print_errors(json_object_get(result, "refused"), "name");
}

const Verb verb_matrix = {.print = print};
