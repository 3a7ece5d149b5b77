#include "verb.h"

static void print(const json_t *result)
{
    const json_t *builds = json_object_get(result, "builds");
    print_table(builds, "repository build action kept", TRUE);
    if (img_json_find(builds, "action", "delete") && !img_json_text(result, "error"))
        puts("\nNothing was deleted: add --apply.");
}

const Verb verb_gc = {.print = print};
