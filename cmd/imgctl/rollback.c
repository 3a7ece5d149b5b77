#include "ledger/ingredients.h"
#include "verb.h"

static void print(const json_t *result)
{
    print_indented(stdout, "latest is now ", img_json_text(result, "ref"));
    print_indented(stdout, "held: ", img_json_text(result, "held"));
    img_json_each (json_object_get(result, "descendants"), image) {
        if (!img_json_text(image, "error"))
            printf("%s goes back with it, to %s\n", img_json_text(image, "name"),
                   img_json_text(image, "ref"));
    }
    g_autoptr(ImgList) suspects = img_json_to_list(json_object_get(result, "suspects"));
    g_autofree char *joined = img_ingredients_join_suspects(suspects);
    print_indented(stdout, "only --rebuild publishes these again: ", img_text_or(joined, NULL));
    print_indented(stdout, "", img_json_text(result, "advice"));
}

const Verb verb_rollback = {.print = print};
