#include "verb.h"

static void print_news(const json_t *news)
{
    g_autofree char *images = img_json_join(json_object_get(news, "images"), "\n");
    printf("\n%s, in:\n", img_json_text(news, "headline"));
    print_indented(stdout, "  ", images);
    print_indented(stdout, "To take it: ", img_json_text(news, "bump"));
    img_json_each (json_object_get(news, "incompatible"), misfit) {
        g_autofree char *lead = g_strconcat("  ! ", img_json_text(misfit, "name"), ": ", NULL);
        print_indented(stdout, lead, img_json_text(misfit, "reason"));
    }
}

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
    img_json_each (json_object_get(result, "news"), news)
        print_news(news);
}

const Verb verb_bases = {.print = print};
