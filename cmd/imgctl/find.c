#include "verb.h"

static void print_incomplete(const json_t *result)
{
    g_autoptr(ImgMap) by_reason = img_map_new_of(img_array_free);
    img_json_each (json_object_get(result, "incomplete"), image)
        img_list_add(img_map_list(by_reason, img_json_text(image, "reason")),
                     img_json_text(image, "ref"));
    img_map_each (by_reason, group) {
        g_autofree char *lead =
            g_strdup_printf("%zu searched only in part: ", img_count(group->item));
        print_indented(stderr, lead, group->key);
    }
}

static void print(const json_t *result)
{
    if (!json_object_get(result, "searched"))
        return;
    const json_t *images = json_object_get(result, "images");
    g_autoptr(ImgList) holders = img_list_new();
    img_json_each (images, image)
        img_list_add_once(holders, img_json_text(image, "ref"));
    print_table(images, "name tag ?platform kind package version ?fixed", TRUE);
    (void)fflush(stdout);
    (void)fprintf(stderr, "found in %u of %d published images\n", holders->len,
                  (int)img_json_int(result, "searched"));
    img_json_each (json_object_get(result, "unknown"), image) {
        g_autofree char *lead =
            g_strdup_printf("not searched: %s %s: ", img_json_text(image, "name"),
                            img_text_or(img_json_text(image, "tag"), "(any build)"));
        print_indented(stderr, lead, img_json_text(image, "reason"));
    }
    print_incomplete(result);
    print_databases(result);
}

const Verb verb_find = {.print = print};
