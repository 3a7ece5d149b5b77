#include "print.h"
#include "verb.h"

static const Option options[] = {
    {"wait", 0, FLAG, NULL, "Wait until there is one"},
    {"timeout", 0, TEXT, "TIME", "How long to wait; by default 2h"},
    {"candidate", 0, FLAG, NULL, "Accept a build that still awaits its GPU test"},
    OPTION_REV,
    OPTION_GPU,
    {0},
};

static void print(const json_t *result)
{
    print_indented(stdout, "", img_json_text(result, "ref"));
}

const Verb verb_ref = {
    "ref",
    "NAME [--wait]",
    "Print the newest passed image of a name's present key, by digest",
    "ref pytorch-linux-jammy-py3.12-clang15 --wait --timeout 30m",
    1,
    1,
    options,
    img_command_ref,
    .print = print,
};
