#include "print.h"
#include "verb.h"

static void print(const json_t *result)
{
    print_checks(json_object_get(result, "checks"));
    const json_t *gpu = json_object_get(result, "gpu");
    if (gpu)
        printf("\nGPU: %s, %s, driver %s\n", img_json_text(gpu, "name"),
               img_text_or(img_json_text(gpu, "arch"), "?"),
               img_text_or(img_json_text(gpu, "driver"), "?"));
    print_indented(stdout, "\nverdict: ", img_json_text(result, "verdict"));
}

const Verb verb_test = {.print = print};
