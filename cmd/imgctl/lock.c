#include "verb.h"

static void print_changes(const json_t *image)
{
    const json_t *changes = json_object_get(image, "changes");
    if (json_array_size(changes) == 0)
        return;
    g_autofree char *title =
        g_strjoin(" ", img_json_text(image, "name"), img_json_text(image, "platform"), NULL);
    print_indented(stdout, "\n", title);
    print_table(changes, "kind package from to", TRUE);
}

static void print(const json_t *result)
{
    print_table(json_object_get(result, "images"), "name ?platform state ref detail", TRUE);
    img_json_each (json_object_get(result, "images"), image)
        print_changes(image);
    print_errors(json_object_get(result, "images"), "name");
    print_errors(img_json_get(result, "mirror", "tags"), "to");
}

const Verb verb_lock = {.print = print};
