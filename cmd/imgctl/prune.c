#include "manage/manage.h"
#include "print.h"
#include "verb.h"

static const Option options[] = {
    {"min-age", 0, TEXT, "TIME", "Keep what is younger; by default 1h"},
    OPTION_DRY_RUN,
    {0},
};

static void print(const json_t *result)
{
    img_json_each (json_object_get(result, "removed"), tag)
        print_indented(stdout, img_json_flag(result, "dry_run") ? "would remove " : "removed ",
                       json_string_value(tag));
}

const Verb verb_prune = {
    "prune",
    "",
    "Remove from the engine what imgctl made and the catalog no longer needs",
    "prune --dry-run",
    0,
    0,
    options,
    img_command_prune,
    .print = print,
};
