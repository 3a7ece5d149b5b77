#include "verb.h"

static void print(const json_t *result)
{
    const json_t *images = json_object_get(result, "images");
    if (json_array_size(images) == 1)
        printf("wrote %s, with the image %s\n", img_json_text(result, "catalog"),
               img_json_text(json_array_get(images, 0), "name"));
    else if (images)
        printf("wrote %s, with %zu images\n", img_json_text(result, "catalog"),
               json_array_size(images));
    if (images && !img_json_text(result, "mirror"))
        puts("To publish images and lock their packages, set `registry`, `pin_packages` and "
             "`mirror` in it.");
    img_json_each (images, image) {
        if (json_array_size(json_object_get(image, "problems")) > 0)
            print_indented(stdout, "\n", img_json_text(image, "name"));
        img_json_each (json_object_get(image, "problems"), problem)
            print_indented(stdout, "  ", img_json_text(problem, "message"));
    }
}

const Verb verb_init = {.print = print};
