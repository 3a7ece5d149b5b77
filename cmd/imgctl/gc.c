#include "verb.h"

static void print(const json_t *result)
{
    const json_t *builds = json_object_get(result, "builds");
    print_table(builds, "repository build action kept", TRUE);
    gsize kits = json_array_size(json_object_get(result, "kits"));
    gboolean is_applied = img_json_flag(result, "applied");
    if (kits > 0)
        printf("\n%zu kit%s of GPU checks %s\n", kits, kits == 1 ? "" : "s",
               is_applied ? "deleted" : "to delete");
    if ((img_json_find(builds, "action", "delete") || (kits > 0 && !is_applied)) &&
        !img_json_text(result, "error"))
        puts("\nNothing was deleted: add --apply.");
}

const Verb verb_gc = {.print = print};
