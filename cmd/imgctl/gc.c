#include "manage/manage.h"
#include "print.h"
#include "verb.h"

static const Option options[] = {
    {"apply", 0, FLAG, NULL, "Delete; without this, only show the plan"},
    {"keep", 0, NUMBER, "N", "Keep the newest N builds of each name; by default 10"},
    {"min-age", 0, TEXT, "TIME", "Keep what is younger; by default 14d"},
    {0},
};

static void print(const json_t *result)
{
    const json_t *builds = json_object_get(result, "builds");
    print_table(builds, "repository build action kept", TRUE);
    if (img_json_find(builds, "action", "delete") && !img_json_text(result, "error"))
        puts("\nNothing was deleted: add --apply.");
}

const Verb verb_gc = {
    "gc",
    "[PATTERN...] [--apply]",
    "Delete old builds from the registry",
    "gc\ngc --keep 3 --min-age 7d --apply",
    0,
    ANY,
    options,
    img_command_gc,
    .print = print,
};
