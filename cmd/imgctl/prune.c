#include "verb.h"

static void print(const json_t *result)
{
    img_json_each (json_object_get(result, "removed"), tag)
        print_indented(stdout, img_json_flag(result, "dry_run") ? "would remove " : "removed ",
                       json_string_value(tag));
}

const Verb verb_prune = {.print = print};
