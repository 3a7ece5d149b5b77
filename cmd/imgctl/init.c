#include "print.h"
#include "verb.h"

static void print(const json_t *result)
{
    const json_t *images = json_object_get(result, "images");
    if (images)
        printf("wrote %s, with %zu images\n", img_json_text(result, "catalog"),
               json_array_size(images));
    if (images && !img_json_text(result, "mirror"))
        puts("To publish images and lock their packages, set `registry`, `pin_packages` and "
             "`mirror` in it.");
    print_problems(images);
}

const Verb verb_init = {.print = print};
