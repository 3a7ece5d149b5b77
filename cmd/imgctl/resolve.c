#include "verb.h"

static void print(const json_t *result)
{
    print_spec(result);
    if (!img_json_text(result, "base", "ref"))
        return;
    printf("%-12s%s%s\n", "base", img_json_text(result, "base", "ref"),
           img_json_flag(result, "base", "locked") ? " (locked)" : "");
    if (img_json_text(result, "base", "digest"))
        printf("%-12s%s\n", "digest", img_json_text(result, "base", "digest"));
    if (img_json_text(result, "cudnn_from"))
        printf("%-12sthe %s\n", "cudnn from", img_json_text(result, "cudnn_from"));
}

const Verb verb_resolve = {.print = print};
