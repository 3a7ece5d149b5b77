#include "print.h"
#include "verb.h"

static void print(const json_t *result)
{
    print_table(json_object_get(result, "edits"), "line before after", TRUE);
    if (!json_object_get(result, "images"))
        return;
    putchar('\n');
    print_table(json_object_get(result, "images"), "name base", TRUE);
    print_errors(json_object_get(result, "images"), "name");
    puts(img_json_flag(result, "written") ? "\nThe catalog is rewritten."
                                          : "\nNothing was written.");
}

const Verb verb_bump = {.print = print};
