#include "commands/request.h"

#include "core/text.h"

enum { NUMBER_LIMIT = 1000 };

static gboolean is_text_list(const json_t *value)
{
    img_json_each (value, item) {
        if (!json_is_string(item))
            return FALSE;
    }
    return json_is_array(value);
}

static gboolean suits(const json_t *value, ImgOptionKind kind)
{
    if (kind == IMG_OPTION_NUMBER)
        return json_integer_value(value) > 0 && json_integer_value(value) <= NUMBER_LIMIT;
    if (kind == IMG_OPTION_LIST)
        return is_text_list(value);
    return kind == IMG_OPTION_FLAG ? json_is_boolean(value) : json_is_string(value);
}

static gboolean is_taken(ImgVerb verb, const char *key, const json_t *value)
{
    if (img_text_is(key, "verb"))
        return TRUE;
    if (img_text_is(key, "arguments"))
        return is_text_list(value);
    for (const ImgOptionRow *option = IMG_OPTIONS; option->member; option++) {
        if (img_option_applies(option, verb, IMG_ON_API) && img_text_is(option->member, key))
            return suits(value, option->kind);
    }
    return FALSE;
}

static gboolean refuse_choice(const char *key, ImgList *choices, GError **error)
{
    g_autofree char *last = g_ptr_array_steal_index(choices, choices->len - 1);
    g_autofree char *others = img_list_join(choices, ", ");
    return img_fail(error, IMG_ERROR_INVALID, "'%s' must be %s or %s", key, others, last);
}

static gboolean refuse_verb(GError **error)
{
    g_autoptr(ImgList) names = img_list_new();
    for (ImgVerb verb = 0; verb < IMG_VERB_NONE; verb++) {
        if (IMG_VERBS[verb].kind == IMG_KIND_JOB)
            img_list_add(names, IMG_VERBS[verb].name);
    }
    return refuse_choice("verb", names, error);
}

gboolean img_request_check(const json_t *request, GError **error)
{
    ImgVerb verb = img_verb_find(img_json_text(request, "verb"));
    if (verb == IMG_VERB_NONE || IMG_VERBS[verb].kind != IMG_KIND_JOB)
        return refuse_verb(error);
    const ImgVerbRow *row = &IMG_VERBS[verb];
    img_json_each_member (request, key, value) {
        if (!is_taken(verb, key, value))
            return img_fail(error, IMG_ERROR_INVALID, "%s takes no '%.100s', or none of that type",
                            row->name, key);
    }

    gsize count = json_array_size(json_object_get(request, "arguments"));
    if (count > row->most || (count < row->least && !img_json_flag(request, "all")))
        return img_fail(error, IMG_ERROR_INVALID, "%s cannot take %zu arguments", row->name, count);

    for (const ImgOptionRow *option = IMG_OPTIONS; option->member; option++) {
        const char *text = img_json_text(request, option->member);
        if (text && !img_option_allows(option, text)) {
            g_autoptr(ImgList) choices = img_list_split(option->placeholder, "|");
            return refuse_choice(option->member, choices, error);
        }
    }
    return TRUE;
}

static void read_option(ImgCommand *command, const ImgOptionRow *option, const json_t *value)
{
    switch (option->kind) {
    case IMG_OPTION_FLAG:
        img_option_value(gboolean, command, option) = json_is_true(value);
        break;
    case IMG_OPTION_NUMBER:
        img_option_value(gint64, command, option) = json_integer_value(value);
        break;
    case IMG_OPTION_TEXT:
        img_option_value(char *, command, option) = g_strdup(json_string_value(value));
        break;
    case IMG_OPTION_LIST:
        img_option_value(ImgList *, command, option) = img_json_to_list(value);
        break;
    }
}

ImgCommand *img_request_read(const json_t *request)
{
    ImgCommand *command = img_command_new();
    command->verb = img_verb_find(img_json_text(request, "verb"));
    img_json_each (json_object_get(request, "arguments"), argument)
        img_list_add(command->arguments, json_string_value(argument));
    for (const ImgOptionRow *option = IMG_OPTIONS; option->member; option++) {
        const json_t *value = json_object_get(request, option->member);
        if (value && img_option_applies(option, command->verb, IMG_ON_API))
            read_option(command, option, value);
    }
    command->commit = img_json_dup(request, "commit");
    command->stale_because = img_json_dup(request, "stale", "why");
    command->stale_since = img_json_int(request, "stale", "since");
    return command;
}

/* NULL if it is not given. */
static json_t *write_option(const ImgCommand *command, const ImgOptionRow *option)
{
    if (option->kind == IMG_OPTION_FLAG)
        return img_option_value(gboolean, command, option) ? json_true() : NULL;
    if (option->kind == IMG_OPTION_NUMBER) {
        gint64 number = img_option_value(gint64, command, option);
        return number ? json_integer(number) : NULL;
    }
    gconstpointer value = img_option_value(gconstpointer, command, option);
    if (!value)
        return NULL;
    return option->kind == IMG_OPTION_TEXT ? img_json_string(value) : img_json_from_list(value);
}

json_t *img_request_write(const ImgCommand *command)
{
    json_t *request = json_pack("{ss so}", "verb", IMG_VERBS[command->verb].name, "arguments",
                                img_json_from_list(command->arguments));
    for (const ImgOptionRow *option = IMG_OPTIONS; option->member; option++) {
        if (img_option_applies(option, command->verb, IMG_ON_API))
            json_object_set_new(request, option->member, write_option(command, option));
    }
    return request;
}
