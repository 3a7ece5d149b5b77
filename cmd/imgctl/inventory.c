#include "verb.h"

static void print(const json_t *result)
{
    const json_t *document = json_object_get(result, "document");
    g_autofree char *text = document ? img_json_pretty(document) : NULL;
    print_indented(stdout, "", text);
}

const Verb verb_inventory = {.print = print};
