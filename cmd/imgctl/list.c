#include "print.h"
#include "verb.h"

static const Option options[] = {OPTION_ALL, OPTION_REV, {0}};

static void print(const json_t *result)
{
    print_table(json_object_get(result, "images"), "name", FALSE);
}

const Verb verb_list = {
    "list",
    "[PATTERN...]",
    "List the catalog's names",
    "list\nlist '*-cuda12.*'",
    0,
    ANY,
    options,
    img_command_list,
    .print = print,
};
