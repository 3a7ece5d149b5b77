#include "options.h"

#include "core/text.h"
#include "core/units.h"

/* GLib parses into plain variables, one for each option. */
typedef struct {
    const ImgOptionRow *option;
    char *name;
    gboolean flag;
    char **texts;
} Slot;

static void slot_free(Slot *slot)
{
    g_free(slot->name);
    g_strfreev(slot->texts);
    g_free(slot);
}

char *options_spell(const ImgOptionRow *option)
{
    return g_strdelimit(g_strdup(option->member), "_", '-');
}

static gboolean check_value(const Slot *slot, const char *text, GError **error)
{
    const ImgOptionRow *option = slot->option;
    const char *expected = NULL;
    if (option->kind == IMG_OPTION_NUMBER && !img_text_matches("[1-9][0-9]{0,5}", text))
        expected = "a whole number above 0";
    else if (img_text_is(option->placeholder, "TIME") && img_units_seconds(text, -1) < 0)
        expected = "a time such as 90s, 15m or 7d";
    else if (!img_option_allows(option, text))
        expected = option->placeholder;
    if (expected)
        return img_fail(error, IMG_ERROR_INVALID, "--%s: '%s' is not %s", slot->name, text,
                        expected);
    return TRUE;
}

static gboolean store(const Slot *slot, ImgCommand *command, GError **error)
{
    const ImgOptionRow *option = slot->option;
    if (slot->flag)
        img_option_value(gboolean, command, option) = TRUE;
    if (slot->texts && option->kind == IMG_OPTION_LIST)
        img_option_value(ImgList *, command, option) = img_list_new();
    if (option->verbs == (guint64)1 << IMG_VERB_MATRIX && slot->texts && slot->texts[1])
        return img_fail(error, IMG_ERROR_INVALID,
                        "--%s is given twice, and the jobs can have only one", slot->name);
    for (char **given = slot->texts; given && *given; given++) {
        if (!check_value(slot, *given, error))
            return FALSE;
        g_autofree char *text = g_utf8_make_valid(*given, -1);
        if (option->kind == IMG_OPTION_LIST)
            img_list_add(img_option_value(ImgList *, command, option), text);
        else if (option->kind == IMG_OPTION_NUMBER)
            img_option_value(gint64, command, option) = img_units_number(text, 0);
        else
            img_text_assign(&img_option_value(char *, command, option), text);
    }
    return TRUE;
}

static void add_slot(GPtrArray *slots, GOptionContext *context, const ImgOptionRow *option)
{
    Slot *slot = img_new(Slot, option, .name = options_spell(option));
    g_ptr_array_add(slots, slot);
    GOptionEntry entries[] = {
        {slot->name, option->letter, .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &slot->texts},
        {0}};
    if (option->kind == IMG_OPTION_FLAG) {
        entries[0].arg = G_OPTION_ARG_NONE;
        entries[0].arg_data = &slot->flag;
    }
    g_option_context_add_main_entries(context, entries, NULL);
}

/* @words have no verb among them. */
static gboolean parse_words(char ***words, ImgCommand *command, GError **error)
{
    g_autoptr(GPtrArray) slots = img_array_new(slot_free);
    g_auto(GStrv) rest = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    for (const ImgOptionRow *option = IMG_OPTIONS; option->member; option++) {
        if (img_option_applies(option, command->verb, IMG_ON_CLI))
            add_slot(slots, context, option);
    }
    GOptionEntry remaining[] = {
        {G_OPTION_REMAINING, .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &rest}, {0}};
    g_option_context_add_main_entries(context, remaining, NULL);
    if (!g_option_context_parse_strv(context, words, error))
        return FALSE;

    for (char **word = rest; word && *word; word++)
        g_ptr_array_add(command->arguments, g_utf8_make_valid(*word, -1));
    img_foreach (const Slot *, slot, slots) {
        if (!store(slot, command, error))
            return FALSE;
    }
    return TRUE;
}

/* Any verb's options may come before the verb, so all must be known to tell values from it. */
static gboolean takes_value(const char *word)
{
    for (const ImgOptionRow *option = IMG_OPTIONS; option->member; option++) {
        g_autofree char *name = options_spell(option);
        gboolean is_it =
            word[1] == '-' ? img_text_is(word + 2, name) : word[strlen(word) - 1] == option->letter;
        if (is_it && (option->reach & IMG_ON_CLI))
            return option->kind != IMG_OPTION_FLAG;
    }
    return FALSE;
}

static gboolean choose_verb(const char *name, ImgCommand *command, GError **error)
{
    command->verb = img_verb_find(name);
    if (command->verb != IMG_VERB_NONE)
        return TRUE;
    g_autoptr(ImgList) names = img_list_new();
    for (ImgVerb verb = 0; verb < IMG_VERB_NONE; verb++)
        img_list_add(names, IMG_VERBS[verb].name);
    return img_fail(error, IMG_ERROR_INVALID, "unknown command '%s'; the nearest is '%s'", name,
                    img_list_nearest(names, name));
}

/* Sets the verb, and returns the other words. GOption cannot do this: it must be told the verb's
 * options first, and it does not read a value that is joined to its letter, as in -j4. */
static GStrv take_verb(char **arguments, ImgCommand *command, GError **error)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    g_strv_builder_add(kept, arguments[0]);
    for (char **word = arguments + 1; *word; word++) {
        if (img_text_is(*word, "--") && command->verb != IMG_VERB_NONE) {
            while (*word)
                g_strv_builder_add(kept, *word++);
            break;
        }
        g_auto(GStrv) glued = img_text_capture("(-[A-Za-z])(.+)", *word);
        if (glued && takes_value(glued[0])) {
            g_strv_builder_add(kept, glued[0]);
            g_strv_builder_add(kept, glued[1]);
        } else if (**word == '-' || command->verb != IMG_VERB_NONE) {
            g_strv_builder_add(kept, *word);
            if (**word == '-' && word[1] && takes_value(*word))
                g_strv_builder_add(kept, *++word);
        } else if (img_text_is(*word, "help")) {
            g_strv_builder_add(kept, "--help");
        } else if (!choose_verb(*word, command, error)) {
            return NULL;
        }
    }
    return g_strv_builder_end(kept);
}

gboolean options_parse(char **arguments, ImgCommand *command, GError **error)
{
    g_auto(GStrv) words = take_verb(arguments, command, error);
    if (!words || !parse_words(&words, command, error))
        return FALSE;
    if (command->help || command->version)
        return TRUE;
    if (command->verb == IMG_VERB_NONE)
        return img_fail(error, IMG_ERROR_INVALID, "give a command");

    const ImgVerbRow *verb = &IMG_VERBS[command->verb];
    gsize count = command->arguments->len;
    gboolean suits = command->all ? count == 0 : count >= verb->least && count <= verb->most;
    if (!suits)
        return img_fail(error, IMG_ERROR_INVALID, "usage: imgctl %s %s", verb->name, verb->usage);
    return TRUE;
}
