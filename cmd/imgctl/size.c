#include "core/units.h"
#include "verb.h"

enum { NAMES_SHOWN = 3, PACKAGES_SHOWN = 15, TEXT_WIDTH = 60 };

static void set_bytes(json_t *row, const char *column, const json_t *from, const char *key)
{
    g_autofree char *text =
        json_object_get(from, key) ? img_units_size(img_json_int(from, key)) : NULL;
    img_json_set(row, column, text);
}

/* Its packages if those are most of it, else what its history says. */
static char *describe(const json_t *layer)
{
    const json_t *packages = json_object_get(layer, "packages");
    gsize count = json_array_size(packages);
    if (count == 0 || img_json_int(layer, "unowned") * 2 > img_json_int(layer, "uncompressed")) {
        g_autoptr(ImgList) words = img_list_split(img_json_text(layer, "created_by"), " \t\r\n");
        g_autofree char *text = img_list_join(words, " ");
        if (g_utf8_strlen(text, -1) <= TEXT_WIDTH)
            return g_steal_pointer(&text);
        *g_utf8_offset_to_pointer(text, TEXT_WIDTH - (glong)strlen("...")) = '\0';
        return g_strconcat(text, "...", NULL);
    }
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < MIN(count, NAMES_SHOWN); i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "",
                               img_json_text(json_array_get(packages, i), "name"));
    if (count > NAMES_SHOWN)
        g_string_append_printf(text, " and %zu more", count - NAMES_SHOWN);
    return g_string_free(text, FALSE);
}

static void print_layers(const json_t *result)
{
    g_autoptr(json_t) rows = json_array();
    img_json_each (json_object_get(result, "layers"), layer) {
        json_t *row = json_object();
        g_autofree char *holds = describe(layer);
        img_json_setf(row, "layer", "%zu", layer_index + 1);
        set_bytes(row, "compressed", layer, "compressed");
        set_bytes(row, "files", layer, "uncompressed");
        img_json_set(row, "pull", img_json_flag(layer, "new") ? "yes" : NULL);
        img_json_set(row, "holds", holds);
        json_array_append_new(rows, row);
    }
    g_autofree char *columns =
        g_strconcat("layer compressed", json_object_get(result, "uncompressed") ? " files" : "",
                    json_object_get(result, "other") ? " pull" : "", " holds", NULL);
    print_table(rows, columns, TRUE);
}

static void print_packages(const json_t *packages)
{
    g_autoptr(json_t) rows = json_array();
    img_json_each (packages, package) {
        if (package_index == PACKAGES_SHOWN)
            break;
        json_t *row = json_copy(package);
        json_object_set(row, "package", json_object_get(package, "name"));
        set_bytes(row, "files", package, "bytes");
        json_array_append_new(rows, row);
    }
    if (json_array_size(rows) > 0)
        putchar('\n');
    print_table(rows, "package kind version files", TRUE);
    if (json_array_size(packages) > PACKAGES_SHOWN)
        printf("and %zu smaller ones, which --json lists\n",
               json_array_size(packages) - PACKAGES_SHOWN);
}

static void print_waste(const json_t *all)
{
    img_json_each (all, waste) {
        g_autofree char *bytes = img_units_size(img_json_int(waste, "bytes"));
        g_autofree char *line =
            g_strdup_printf("\n%s of %s: %s\n", bytes, img_json_text(waste, "what"),
                            img_json_text(waste, "advice"));
        print_harmless(stdout, line);
        img_json_each (json_object_get(waste, "paths"), path)
            print_indented(stdout, "    ", json_string_value(path));
    }
}

static void print(const json_t *result)
{
    if (!json_object_get(result, "layers"))
        return;
    print_layers(result);
    print_packages(json_object_get(result, "packages"));
    print_waste(json_object_get(result, "waste"));

    g_autofree char *compressed = img_units_size(img_json_int(result, "compressed"));
    printf("\n%s compressed, in %zu layers%s\n", compressed,
           json_array_size(json_object_get(result, "layers")),
           img_json_text(result, "ref") ? "" : "; an estimate, since only the engine has it");
    g_autofree char *cost = print_cost(result);
    if (json_object_get(result, "other"))
        printf("a runner that has the other image pulls %s\n", cost);
}

const Verb verb_size = {.print = print};
