#include "verb.h"

static const char *say_fit(const json_t *machine)
{
    if (json_is_null(json_object_get(machine, "fits")))
        return "not known";
    if (!img_json_flag(machine, "fits"))
        return "no";
    return img_json_flag(machine, "proven") ? "proven" : "yes";
}

static void print(const json_t *result)
{
    const json_t *images = json_object_get(result, "images");
    g_autoptr(json_t) rows = json_array();
    img_json_each (images, image) {
        img_json_each (json_object_get(image, "machines"), machine) {
            json_t *row = json_pack("{sO sO* sO* sO ss sO}", "name", json_object_get(image, "name"),
                                    "platform", json_object_get(image, "platform"), "needs",
                                    img_json_get(image, "needs", "driver"), "machine",
                                    json_object_get(machine, "name"), "fits", say_fit(machine),
                                    "reason", json_object_get(machine, "reason"));
            json_array_append_new(rows, row);
        }
    }
    print_table(rows, "name ?platform needs machine fits reason", TRUE);
}

const Verb verb_fits = {.print = print};
