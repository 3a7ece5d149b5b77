#include "verb.h"

static void print(const json_t *result)
{
    if (img_json_text(result, "report"))
        print_harmless(stdout, img_json_text(result, "report"));
    print_errors(json_object_get(result, "images"), "name");
    print_databases(result);
}

const Verb verb_update = {.print = print};
