#include "verb.h"

static void print_warnings(const json_t *image)
{
    g_autofree char *indent = g_strconcat("warning: ", img_json_text(image, "name"), ": ", NULL);
    img_json_each (json_object_get(image, "problems"), problem) {
        if (img_json_is(problem, "severity", "warning"))
            print_indented(stderr, indent, img_json_text(problem, "message"));
    }
}

static void print(const json_t *result)
{
    print_table(json_object_get(result, "edits"), "line before after", TRUE);
    if (!json_object_get(result, "images"))
        return;
    putchar('\n');
    print_table(json_object_get(result, "images"), "name base", TRUE);
    print_errors(json_object_get(result, "images"), "name");
    img_json_each (json_object_get(result, "images"), image)
        print_warnings(image);
    puts(img_json_flag(result, "written") ? "\nThe catalog is rewritten."
                                          : "\nNothing was written.");
}

const Verb verb_bump = {.print = print};
