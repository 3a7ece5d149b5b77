#include "verb.h"

static void print(const json_t *result)
{
    if (!img_json_flag(result, "signed"))
        return;
    g_autofree char *statements = img_json_join(json_object_get(result, "statements"), ", ");
    print_indented(stdout, "image    ", img_json_text(result, "ref"));
    printf("signed   yes%s%s\n", *statements ? ", with its " : "", statements);
    if (!img_json_text(result, "verdict"))
        return;
    print_indented(stdout, "name     ", img_json_text(result, "name"));
    print_indented(stdout, "build    ", img_json_text(result, "build"));
    print_indented(stdout, "commit   ", img_json_text(result, "commit"));
    g_autofree char *verdict = g_strdup_printf("%s, at %.19sZ", img_json_text(result, "verdict"),
                                               img_text_or(img_json_text(result, "time"), ""));
    print_indented(stdout, "verdict  ", verdict);
    print_gpu("GPU      ", result);
    img_json_each (json_object_get(result, "members"), member)
        print_gpu("GPU      ", member);
    putchar('\n');
    print_table(json_object_get(result, "checks"), "?platform id status detail", FALSE);
}

const Verb verb_verify = {.print = print};
