#include "print.h"
#include "verb.h"

static void print(const json_t *result)
{
    print_checks(json_object_get(result, "checks"));
}

const Verb verb_doctor = {
    "doctor",
    "",
    "Look at the engine, builder, GPU and disk, and try writing to the registry",
    "doctor",
    0,
    0,
    .command = img_command_doctor,
    .print = print,
};
