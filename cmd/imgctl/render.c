#include "print.h"
#include "verb.h"

static const Option options[] = {
    {"output", 'o', TEXT, "DIR", "Where to write"},
    OPTION_REV,
    {0},
};

static void print(const json_t *result)
{
    if (!img_json_text(result, "error"))
        print_indented(stdout, "", img_json_text(result, "command"));
}

const Verb verb_render = {
    "render",
    "NAME -o DIR",
    "Write what would be built, for plain `docker build`",
    "render pytorch-linux-jammy-py3.12-clang15 -o context",
    1,
    1,
    options,
    img_command_render,
    .print = print,
};
