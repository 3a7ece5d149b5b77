#include "verb.h"

#include "core/units.h"

static void print(const json_t *result)
{
    img_json_each (json_object_get(result, "removed"), tag)
        print_indented(stdout, img_json_flag(result, "dry_run") ? "would remove " : "removed ",
                       json_string_value(tag));
    g_autofree char *size = img_units_size(img_json_int(result, "cache_freed"));
    g_autofree char *cached = g_strconcat(size, " of the layer cache", NULL);
    if (img_json_int(result, "cache_freed") > 0)
        print_indented(stdout, img_json_flag(result, "dry_run") ? "would remove " : "removed ",
                       cached);
}

const Verb verb_prune = {.print = print};
