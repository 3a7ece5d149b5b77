#include "print.h"
#include "verb.h"

static const Option options[] = {
    OPTION_ALL,
    {"since", 0, TEXT, "REV", "List only the images that the changes since this git commit affect"},
    OPTION_REV,
    OPTION_GPU,
    {0},
};

static void print(const json_t *result)
{
    print_table(json_object_get(result, "images"), "name key action reason", TRUE);
    print_errors(json_object_get(result, "images"), "name");
}

const Verb verb_plan = {
    "plan",
    "[PATTERN...]",
    "Say what a build would do, and why",
    "plan\nplan --since origin/main",
    0,
    ANY,
    options,
    img_command_plan,
    .print = print,
};
