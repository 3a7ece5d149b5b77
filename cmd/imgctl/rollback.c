#include "manage/manage.h"
#include "print.h"
#include "verb.h"

static void print(const json_t *result)
{
    print_indented(stdout, "latest is now ", img_json_text(result, "ref"));
    print_indented(stdout, "held: ", img_json_text(result, "held"));
}

const Verb verb_rollback = {
    "rollback",
    "NAME",
    "Move `latest` back to the previous passed image",
    "rollback pytorch-linux-jammy-py3.12-clang15",
    1,
    1,
    .command = img_command_rollback,
    .print = print,
};
