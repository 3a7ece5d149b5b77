#include "verb.h"

static void print(const json_t *result)
{
    img_json_each (json_object_get(result, "bases"), base) {
        g_autofree char *images = img_json_join(json_object_get(base, "images"), "\n");
        printf("%s  %s%s%s\n", img_text_or(img_json_text(base, "ref"), "(no base)"),
               img_json_text(base, "state"), img_json_flag(base, "locked") ? ", locked" : "",
               img_json_flag(base, "mirrored") ? ", mirrored" : "");
        print_indented(stdout, "  ! ", img_json_text(base, "error"));
        print_indented(stdout, "  ", images);
    }
}

const Verb verb_bases = {.print = print};
