#include "verb.h"

static void print(const json_t *result)
{
    const json_t *changes = json_object_get(result, "changes");
    print_table(changes, "?platform kind name before after", TRUE);
    if (changes && json_array_size(changes) == 0)
        puts("no package, variable or recipe differs");
}

const Verb verb_diff = {.print = print};
