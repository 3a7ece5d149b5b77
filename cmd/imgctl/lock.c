#include "print.h"
#include "verb.h"

static void print(const json_t *result)
{
    print_table(json_object_get(result, "images"), "name ?platform state ref detail", TRUE);
    print_errors(json_object_get(result, "images"), "name");
    print_errors(img_json_get(result, "mirror", "tags"), "to");
}

const Verb verb_lock = {.print = print};
