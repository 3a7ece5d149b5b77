#include "config/rewrite.h"

#include "config/yaml.h"
#include "core/text.h"

typedef struct {
    const ImgYaml *yaml;
    const char *component;
    const ImgList *names;
    char *lead; /* An expression for what stands before the version in a token. */
    GRegex *in_token, *alone;
    GTree *marked; /* Where a scalar starts -> Mark. An anchored one is met more than once. */
} Search;

typedef struct {
    const ImgPlace *place;
    GRegex *regex;
} Mark;

void img_edit_free(ImgEdit *edit)
{
    g_free(edit->before);
    g_free(edit->after);
    g_free(edit);
}

static int compare_offsets(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    return (GPOINTER_TO_SIZE(a) > GPOINTER_TO_SIZE(b)) -
           (GPOINTER_TO_SIZE(a) < GPOINTER_TO_SIZE(b));
}

static void mark(Search *search, const json_t *value, GRegex *regex)
{
    const ImgPlace *place = json_is_string(value) ? img_yaml_place(search->yaml, value) : NULL;
    if (place && g_regex_match(regex, json_string_value(value), 0, NULL))
        g_tree_replace(search->marked, GSIZE_TO_POINTER(place->start), img_new(Mark, place, regex));
}

/* How an axis's values are to be read: as this field's versions, or as whole tokens. */
static GRegex *regex_for_axis(const Search *search, const json_t *entry, const char *axis)
{
    g_autofree char *slot = g_strconcat("{", axis, "}", NULL);
    g_autofree char *with = img_json_join(json_object_get(entry, "with"), "-");
    g_autofree char *tokens = g_strconcat(img_json_text(entry, "name"), "-", with, NULL);
    g_autofree char *after_lead = g_strdup_printf("%s\\{%s\\}", search->lead, axis);
    return img_json_is(entry, search->component, slot) ||
                   g_regex_match_simple(after_lead, tokens, G_REGEX_CASELESS, 0)
               ? search->alone
               : search->in_token;
}

static void search_entry(Search *search, const json_t *entry)
{
    mark(search, json_is_string(entry) ? entry : json_object_get(entry, "name"), search->in_token);
    mark(search, json_object_get(entry, search->component), search->alone);
    img_json_each (json_object_get(entry, "tags"), tag)
        mark(search, tag, search->in_token);
    img_json_each (json_object_get(entry, "with"), token)
        mark(search, token, search->in_token);
    img_json_each_member (json_object_get(entry, "matrix"), axis, choices) {
        GRegex *regex = regex_for_axis(search, entry, axis);
        img_json_each (choices, choice)
            mark(search, choice, regex);
        img_json_each (json_object_get(entry, "exclude"), rule)
            mark(search, json_object_get(rule, axis), regex);
    }
}

/* Wherever an image is named, the name changes if that image's does. */
static void mark_reference(Search *search, const json_t *value, gboolean is_chosen)
{
    g_autofree char *name = img_catalog_fold(img_text_or(json_string_value(value), ""));
    if (!search->names || (strchr(name, '{') ? is_chosen : img_list_has(search->names, name)))
        mark(search, value, search->in_token);
}

static void search_item(Search *search, const json_t *entry, gboolean is_chosen)
{
    if (is_chosen)
        search_entry(search, entry);
    mark_reference(search, json_object_get(entry, "from"), is_chosen);
    img_json_each_member (json_object_get(entry, "copy"), path, copy)
        mark_reference(search, json_is_string(copy) ? copy : json_object_get(copy, "from"),
                       is_chosen);
}

static void search_catalog(Search *search, const ImgCatalog *catalog)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    img_list_each (search->names, name)
        g_hash_table_add(chosen, img_map_find(catalog->origins, name));
    gboolean is_for_all = !search->names || search->names->len == catalog->names->len;
    const json_t *root = img_yaml_root(search->yaml);
    search_item(search, json_object_get(root, "defaults"), is_for_all);
    img_json_each (json_object_get(root, "images"), entry)
        search_item(search, entry, is_for_all || g_hash_table_contains(chosen, entry));
    img_json_each_member (is_for_all ? json_object_get(root, "aliases") : NULL, alias, meaning)
        mark(search, meaning, search->in_token);
}

/* Places count characters of the text as it was parsed: no byte order mark, and LF for CRLF. */
static const char *advance(const char *raw, gsize characters)
{
    for (; characters > 0 && *raw; characters--)
        raw = g_utf8_next_char(raw + g_str_has_prefix(raw, "\r\n"));
    return raw;
}

const char *img_rewrite_locate(const char *text, gsize offset)
{
    return advance(text + (g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0), offset);
}

static char *apply(const Search *search, const char *text, const char *to, GPtrArray *edits)
{
    GString *output = g_string_new(NULL);
    const char *copied = text, *cursor = img_rewrite_locate(text, 0);
    gsize position = 0;
    for (GTreeNode *node = g_tree_node_first(search->marked); node; node = g_tree_node_next(node)) {
        const Mark *found = g_tree_node_value(node);
        const char *start = advance(cursor, found->place->start - position);
        cursor = advance(start, found->place->end - found->place->start);
        position = found->place->end;
        g_autofree char *before = g_strndup(start, cursor - start);
        g_autofree char *after = g_regex_replace_literal(found->regex, before, -1, 0, to, 0, NULL);
        g_string_append(g_string_append_len(output, copied, start - copied), after);
        copied = cursor;
        ImgEdit *edit =
            img_new(ImgEdit, found->place->line, g_steal_pointer(&before), g_steal_pointer(&after));
        g_ptr_array_add(edits, edit);
    }
    return g_string_free(g_string_append(output, copied), FALSE);
}

const char *img_rewrite_component(const ImgWorkspace *workspace, const char *field)
{
    img_map_each (workspace->components, pair) {
        const ImgComponent *component = pair->item;
        if (component->version != IMG_VERSION_NONE &&
            (img_text_is(component->name, field) || img_text_is(component->token, field)))
            return component->name;
    }
    return img_text_is(field, "os") ? field : NULL;
}

char *img_rewrite_catalog(const ImgWorkspace *workspace, const char *text,
                          const ImgVersionChange *change, GPtrArray *edits, GError **error)
{
    const char *field = change->field, *from = change->from, *to = change->to;
    const char *component = img_rewrite_component(workspace, field);
    if (!component)
        return img_fail_null(
            error, IMG_ERROR_INVALID,
            "'%s' has no version to change: give os, cuda, cudnn, python, gcc or another component",
            field);
    if (!img_text_matches("[a-z0-9]+(\\.[a-z0-9]+)*", from) ||
        !img_text_matches("[a-z0-9]+(\\.[a-z0-9]+)*", to))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "a version is letters and digits parted by dots, such as 11.2");
    const ImgComponent *known = img_map_find(workspace->components, component);
    g_autofree char *token =
        g_regex_escape_string(known && known->token ? known->token : component, -1);
    g_autofree char *lead = img_text_is(component, "os")
                                ? g_strdup("-linux-")
                                : g_strdup_printf("(?<![\\w.])(?:%s|%s)-?", component, token);
    g_autofree char *escaped = g_regex_escape_string(from, -1);
    g_autofree char *version = g_strdup_printf("%s(?:\\.[0-9]+)*+(?![\\w.{])", escaped);
    g_autofree char *in_token_text = g_strconcat(lead, "\\K", version, NULL),
                    *alone_text = g_strconcat("(?<![\\w.&-])", version, NULL);
    g_autoptr(GRegex) in_token = g_regex_new(in_token_text, G_REGEX_CASELESS, 0, NULL),
                      alone = g_regex_new(alone_text, 0, 0, NULL);
    g_autoptr(GTree) marked = g_tree_new_full(compare_offsets, NULL, NULL, g_free);
    Search search = {
        workspace->catalog->yaml, component, change->names, lead, in_token, alone, marked};
    search_catalog(&search, workspace->catalog);
    if (g_tree_nnodes(marked) == 0 && change->names)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "no entry of those images has %s %s; where `defaults` or an alias "
                             "gives it, write the new version in the entry",
                             component, from);
    if (g_tree_nnodes(marked) == 0)
        return img_fail_null(error, IMG_ERROR_INVALID, "nothing in the catalog has %s %s",
                             component, from);
    return apply(&search, text, to, edits);
}
