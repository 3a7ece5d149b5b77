#include "verb.h"

#include <unistd.h>

/* The rules that refuse @image; "" if none does. The caller frees the text. */
static char *list_refusals(const json_t *image)
{
    g_autoptr(ImgList) rules = img_list_new();
    img_json_each (json_object_get(image, "problems"), problem) {
        if (img_json_is(problem, "severity", "error"))
            img_list_add_once(rules, img_json_text(problem, "rule"));
    }
    return img_list_join(rules, ", ");
}

/* A script reads bare names, so there the marks go to standard error. */
static void print(const json_t *result)
{
    gboolean on_terminal = isatty(STDOUT_FILENO), any_refused = FALSE;
    img_json_each (json_object_get(result, "images"), image) {
        const char *name = img_json_text(image, "name");
        g_autofree char *rules = list_refusals(image);
        g_autofree char *marked = g_strdup_printf("%s  (incompatible: %s)", name, rules);
        print_indented(stdout, "", *rules && on_terminal ? marked : name);
        if (*rules && !on_terminal)
            print_indented(stderr, "imgctl: ", marked);
        any_refused |= *rules != '\0';
    }
    (void)fflush(stdout);
    if (any_refused)
        print_indented(stderr, "imgctl: ", "'imgctl explain NAME' says why, and what would work");
}

const Verb verb_list = {.print = print};
