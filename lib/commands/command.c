#include "commands/command.h"

#include "core/text.h"

#define ANY G_MAXSIZE
#define FOR(id) ((guint64)1 << IMG_VERB_##id)

const ImgVerbRow IMG_VERBS[IMG_VERB_NONE] = {
#define VERB(id, name, handler, kind, ...) {#name, IMG_KIND_##kind, __VA_ARGS__},
#include "commands/verbs.def"
#undef VERB
};

const ImgOptionRow IMG_OPTIONS[] = {
#define OPTION(member, letter, kind, placeholder, verbs, reach, help)                              \
    {#member,        offsetof(ImgCommand, member),                                                 \
     letter,         IMG_OPTION_##kind,                                                            \
     placeholder,    verbs,                                                                        \
     IMG_ON_##reach, help},
#define OPTION_AGAIN OPTION
#include "commands/options.def"
#undef OPTION
#undef OPTION_AGAIN
    {0},
};

ImgCommand *img_command_new(void)
{
    return img_new(ImgCommand, .verb = IMG_VERB_NONE, .arguments = img_list_new());
}

void img_command_free(ImgCommand *command)
{
    for (const ImgOptionRow *option = IMG_OPTIONS; option->member; option++) {
        if (option->kind == IMG_OPTION_TEXT)
            g_clear_pointer(&img_option_value(char *, command, option), g_free);
        else if (option->kind == IMG_OPTION_LIST)
            g_clear_pointer(&img_option_value(ImgList *, command, option), img_array_free);
    }
    img_array_free(command->arguments);
    g_free(command->commit);
    g_free(command->stale_because);
    g_free(command);
}

const char *img_command_argument(const ImgCommand *command, gsize index)
{
    return img_at(command->arguments, index);
}

ImgVerb img_verb_find(const char *name)
{
    ImgVerb verb = 0;
    while (verb < IMG_VERB_NONE && !img_text_is(IMG_VERBS[verb].name, name))
        verb++;
    return verb;
}

gboolean img_option_applies(const ImgOptionRow *option, ImgVerb verb, ImgOptionReach reach)
{
    return (option->verbs >> verb & 1) && (option->reach & reach);
}

gboolean img_option_allows(const ImgOptionRow *option, const char *text)
{
    return !strchr(option->placeholder, '|') || img_text_matches(option->placeholder, text);
}
