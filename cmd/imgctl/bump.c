#include "manage/manage.h"
#include "print.h"
#include "verb.h"

static const Option options[] = {OPTION_DRY_RUN, {0}};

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

const Verb verb_bump = {
    "bump",
    "FIELD OLD NEW",
    "Change a version throughout the catalog, and update the lock",
    "bump cuda 11.1 11.2 --dry-run\nbump python 3.10 3.12\nbump os focal jammy",
    3,
    3,
    options,
    img_command_bump,
    .print = print,
};
