#include "verb.h"

static void print_own_checks(const json_t *image)
{
    const json_t *checks = json_object_get(image, "checks");
    if (!checks)
        return;
    print_indented(stdout, "", img_json_text(image, "platform"));
    print_checks(checks);
    putchar('\n');
}

/* Says where each platform ran, and of any other image only that it was emulated. */
static void add_place(json_t *rows, json_t *image)
{
    const char *engine = img_json_text(image, "engine");
    gboolean is_emulated = img_json_flag(image, "emulated");
    if (!is_emulated && !img_json_text(image, "platform"))
        return;
    json_t *row = json_copy(image);
    if (engine)
        img_json_setf(row, "engine", "%s%s", engine, is_emulated ? ", emulated" : "");
    json_array_append_new(rows, row);
}

static void print_awaited(const json_t *image)
{
    img_json_each (json_object_get(image, "machines"), machine) {
        const char *name = img_json_text(machine, "name");
        if (!img_json_has(json_object_get(image, "awaits"), name) ||
            !img_json_text(machine, "reason"))
            continue;
        g_autofree char *line = g_strconcat(img_json_text(image, "name"), " awaits ", name, ": ",
                                            img_json_text(machine, "reason"), NULL);
        print_indented(stdout, "", line);
    }
}

static void print(const json_t *result)
{
    const json_t *images = json_object_get(result, "images");
    const json_t *only = json_array_size(images) == 1 ? json_array_get(images, 0) : NULL;
    img_json_each (json_object_get(only, "members"), member)
        print_own_checks(member);
    if (!json_object_get(only, "members"))
        print_own_checks(only);

    g_autoptr(json_t) places = json_array();
    img_json_each (images, image) {
        add_place(places, image);
        img_json_each (json_object_get(image, "members"), member)
            add_place(places, member);
    }
    print_table(places, "name ?platform key verdict engine", TRUE);
    if (json_array_size(places) > 0)
        putchar('\n');
    print_table(images, "name key verdict reason ref", TRUE);
    img_json_each (images, image)
        print_awaited(image);
    print_costs(images);
}

const Verb verb_build = {.print = print};
