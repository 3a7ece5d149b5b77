#include "print.h"
#include "verb.h"

static void print(const json_t *result)
{
    const json_t *images = json_object_get(result, "images");
    const json_t *checks =
        json_array_size(images) == 1 ? json_object_get(json_array_get(images, 0), "checks") : NULL;
    print_checks(checks);
    if (checks)
        putchar('\n');
    print_table(images, "name key verdict reason ref", TRUE);
    print_costs(images);
}

const Verb verb_build = {.print = print};
