/* The help. The man page and completion are made from it. */
#include "core/text.h"
#include "options.h"

#include <stdio.h>

static void print_options(const char *heading, ImgVerb verb, gboolean common)
{
    for (const ImgOptionRow *option = IMG_OPTIONS; option->member; option++) {
        if (!img_option_applies(option, verb, IMG_ON_CLI) ||
            (option->verbs == IMG_EVERY_VERB) != common)
            continue;
        if (heading)
            printf("\n%s:\n", heading);
        heading = NULL;
        char letter[] = {'-', option->letter, ',', '\0'};
        g_autofree char *name = options_spell(option);
        g_autofree char *spelling = g_strdup_printf("%-3s --%s %s", option->letter ? letter : "",
                                                    name, img_text_or(option->placeholder, ""));
        printf("  %-28s  %s\n", spelling, option->help);
    }
}

static void print_examples(ImgVerb verb)
{
    g_autoptr(ImgList) examples = img_list_split(IMG_VERBS[verb].examples, "\n");
    printf("\nExamples:\n");
    img_list_each (examples, example)
        printf("  imgctl %s\n", example);
}

void help_print(ImgVerb verb)
{
    if (verb != IMG_VERB_NONE) {
        printf("Usage: imgctl %s %s\n\n%s.\n", IMG_VERBS[verb].name, IMG_VERBS[verb].usage,
               IMG_VERBS[verb].summary);
        print_options("Options", verb, FALSE);
        print_options("Options of every command", verb, TRUE);
        print_examples(verb);
        return;
    }

    printf("Usage: imgctl [OPTION...] COMMAND [ARGUMENT...]\n\n"
           "Turns a name into a published Docker image that is proven to work.\n\nCommands:\n");
    for (ImgVerb each = 0; each < IMG_VERB_NONE; each++)
        printf("  %-10s  %s\n", IMG_VERBS[each].name, IMG_VERBS[each].summary);
    print_options("Options of every command", verb, TRUE);
    print_examples(IMG_VERB_BUILD);
    printf("  imgctl help build\n\nExit status:\n  0  done\n  1  a build, check or copy failed\n"
           "  2  the command, name or catalog is wrong, incompatible or has no base\n"
           "  3  an engine, registry or required GPU is unavailable\n");
}
