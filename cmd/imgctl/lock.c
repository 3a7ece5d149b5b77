#include "manage/manage.h"
#include "print.h"
#include "verb.h"

static const Option options[] = {
    {"update", 0, FLAG, NULL, "Resolve anew all, or what the patterns match"},
    {"check", 0, FLAG, NULL, "Write nothing; fail if the lock is not current"},
    {0},
};

static void print(const json_t *result)
{
    print_table(json_object_get(result, "images"), "name state ref detail", TRUE);
    print_errors(json_object_get(result, "images"), "name");
    print_errors(img_json_get(result, "mirror", "tags"), "to");
}

const Verb verb_lock = {
    "lock",
    "[--update [PATTERN...]] [--check]",
    "Pin each image's base in images/catalog.lock.json",
    "lock\nlock --update '*-cuda12.*'\nlock --check",
    0,
    ANY,
    options,
    img_command_lock,
    .print = print,
};
