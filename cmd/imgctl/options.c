#include "options.h"

#include "core/text.h"
#include "core/units.h"

#include <stdio.h>

const Verb *const VERBS[] = {
#define VERB(name) &verb_##name,
#include "verbs.def"
#undef VERB
    NULL,
};

const Option COMMON_OPTIONS[] = {
    {"directory", 'C', TEXT, "DIR", "The workspace; by default the nearest one upwards"},
    {"json", 0, FLAG, NULL, "Print the result as JSON"},
    {"verbose", 'v', FLAG, NULL, "Show all that builds and checks print"},
    {"quiet", 'q', FLAG, NULL, "Show no progress"},
    {"local", 0, FLAG, NULL, "Do the work here, even if imgd is running"},
    {"help", 'h', FLAG, NULL, "Show this help"},
    {"version", 0, FLAG, NULL, "Show the version"},
    {0},
};

/* GLib parses into plain variables, one for each option. */
typedef union {
    gboolean flag;
    char **texts;
} Slot;

static void add_options(GPtrArray *all, const Option *options)
{
    for (; options && options->name; options++)
        g_ptr_array_add(all, (gpointer)options);
}

static gboolean store(const Option *option, const Slot *slot, json_t *request, GError **error)
{
    g_autofree char *key = g_strdelimit(g_strdup(option->name), "-", '_');
    if (option->kind == FLAG) {
        if (slot->flag)
            json_object_set_new(request, key, json_true());
        return TRUE;
    }
    for (char **text = slot->texts; text && *text; text++) {
        const char *form = option->placeholder;
        if (option->kind == NUMBER && !img_text_matches("[1-9][0-9]{0,5}", *text))
            return img_fail(error, IMG_ERROR_INVALID, "--%s: '%s' is not a whole number above 0",
                            option->name, *text);
        if ((strchr(form, '|') && !img_text_matches(form, *text)) ||
            (img_text_is(form, "TIME") && img_units_seconds(*text, -1) < 0))
            return img_fail(error, IMG_ERROR_INVALID, "--%s: '%s' is not %s", option->name, *text,
                            strchr(form, '|') ? form : "a time such as 90s, 15m or 7d");
        if (option->kind == LIST)
            img_json_add(img_json_ensure(request, key, json_array), *text);
        else
            json_object_set_new(request, key,
                                option->kind == NUMBER ? json_integer(img_units_number(*text, 0))
                                                       : img_json_string(*text));
    }
    return TRUE;
}

static gboolean parse_with(const GPtrArray *options, char **arguments, json_t *request,
                           GError **error)
{
    g_autofree Slot *slots = g_new0(Slot, options->len + 1);
    g_autofree GOptionEntry *entries = g_new0(GOptionEntry, options->len + 2);
    for (guint i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        entries[i] = (GOptionEntry){option->name, option->letter,
                                    .arg = option->kind == FLAG ? G_OPTION_ARG_NONE
                                                                : G_OPTION_ARG_FILENAME_ARRAY,
                                    .arg_data = &slots[i]};
    }
    Slot *rest = &slots[options->len];
    entries[options->len] =
        (GOptionEntry){G_OPTION_REMAINING, .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = rest};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) copy = g_strdupv(arguments);
    if (!g_option_context_parse_strv(context, &copy, error))
        return FALSE;
    gboolean valid = TRUE;
    for (guint i = 0; i < options->len; i++) {
        valid = valid && store(options->pdata[i], &slots[i], request, error);
        if (((const Option *)options->pdata[i])->kind != FLAG)
            g_strfreev(slots[i].texts);
    }
    json_t *words = img_json_ensure(request, "arguments", json_array);
    for (char **word = rest->texts; word && *word; word++)
        img_json_add(words, *word);
    g_strfreev(rest->texts);
    return valid;
}

/* Any verb's options may come before the verb, so all must be known to tell values from it. */
static gboolean takes_value(const char *word)
{
    g_autoptr(GPtrArray) options = g_ptr_array_new();
    add_options(options, COMMON_OPTIONS);
    for (const Verb *const *verb = VERBS; *verb; verb++)
        add_options(options, (*verb)->options);
    for (guint i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        if (word[1] == '-' ? img_text_is(word + 2, option->name)
                           : option->letter && word[strlen(word) - 1] == option->letter)
            return option->kind != FLAG;
    }
    return FALSE;
}

static const Verb *find_verb(const char *name, GError **error)
{
    g_autoptr(json_t) names = json_array();
    for (const Verb *const *verb = VERBS; *verb; verb++) {
        if (img_text_is((*verb)->name, name))
            return *verb;
        img_json_add(names, (*verb)->name);
    }
    return img_fail_null(error, IMG_ERROR_INVALID, "unknown command '%s'; the nearest is '%s'",
                         name, img_text_nearest(name, names));
}

gboolean options_parse(char **arguments, const Verb **verb, json_t *request, GError **error)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    g_strv_builder_add(kept, arguments[0]);
    for (char **word = arguments + 1; *word; word++) {
        g_auto(GStrv) glued =
            img_text_capture("(-[Cjo])(.+)", *word); /* GLib would not read -j4. */
        if (glued) {
            g_strv_builder_addv(kept, (const char **)glued);
        } else if (**word == '-' || *verb) {
            g_strv_builder_add(kept, *word);
            if (**word == '-' && word[1] && takes_value(*word))
                g_strv_builder_add(kept, *++word);
        } else if (img_text_is(*word, "help")) {
            g_strv_builder_add(kept, "--help");
        } else {
            *verb = find_verb(*word, error);
            if (!*verb)
                return FALSE;
        }
    }
    g_auto(GStrv) words = g_strv_builder_end(kept);
    g_autoptr(GPtrArray) options = g_ptr_array_new();
    add_options(options, COMMON_OPTIONS);
    add_options(options, *verb ? (*verb)->options : NULL);
    if (!parse_with(options, words, request, error))
        return FALSE;
    if (img_json_flag(request, "help") || img_json_flag(request, "version"))
        return TRUE;
    if (!*verb)
        return img_fail(error, IMG_ERROR_INVALID, "give a command");
    img_json_set(request, "verb", (*verb)->name);
    int count = (int)json_array_size(json_object_get(request, "arguments"));
    gboolean all = img_json_flag(request, "all");
    if (all ? count > 0 : count < (*verb)->least || ((*verb)->most != ANY && count > (*verb)->most))
        return img_fail(error, IMG_ERROR_INVALID, "usage: imgctl %s %s", (*verb)->name,
                        (*verb)->usage);
    return TRUE;
}

static void print_options(const char *heading, const Option *options)
{
    if (options)
        printf("\n%s:\n", heading);
    for (; options && options->name; options++) {
        g_autofree char *letter =
            options->letter ? g_strdup_printf("-%c,", options->letter) : g_strdup("");
        g_autofree char *spelling = g_strdup_printf("%-3s --%s %s", letter, options->name,
                                                    img_text_or(options->placeholder, ""));
        printf("  %-28s  %s\n", spelling, options->help);
    }
}

void options_print_help(const Verb *verb)
{
    if (verb) {
        printf("Usage: imgctl %s %s\n\n%s.\n", verb->name, verb->usage, verb->summary);
        print_options("Options", verb->options);
    } else {
        printf("Usage: imgctl [OPTION...] COMMAND [ARGUMENT...]\n\n"
               "Turns a name into a published Docker image that is proven to work.\n\nCommands:\n");
        for (const Verb *const *each = VERBS; *each; each++)
            printf("  %-10s  %s\n", (*each)->name, (*each)->summary);
    }
    print_options("Options of every command", COMMON_OPTIONS);
    g_autoptr(json_t) examples = img_text_words(verb ? verb->examples : verb_build.examples, "\n");
    printf("\nExamples:\n");
    img_json_each (examples, example)
        printf("  imgctl %s\n", json_string_value(example));
    if (!verb)
        printf(
            "  imgctl help build\n\nExit status:\n  0  done\n  1  a build, check or copy failed\n"
            "  2  the command, name or catalog is wrong, incompatible or has no base\n"
            "  3  an engine, registry or required GPU is unavailable\n");
}
