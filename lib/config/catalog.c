#include "config/catalog.h"

#include "config/schema.h"
#include "config/tags.h"
#include "core/text.h"

#include <fnmatch.h>

enum {
    COMBINATION_LIMIT = 10 * IMG_CATALOG_IMAGE_LIMIT,
    EXPANSION_BUDGET = 8 * IMG_YAML_SIZE_LIMIT,
    VALUE_COST = 16
};

typedef struct {
    ImgCatalog *catalog;
    const json_t *written; /* The item of `images` being expanded. */
    gsize spent;
    GError **error;
} Expansion;

char *img_catalog_fold(const char *name)
{
    return g_strstrip(g_ascii_strdown(name, -1));
}

gboolean img_catalog_is_bare_name(const char *text)
{
    return img_text_matches("[^/:@]*-linux-[^/:@]*", text);
}

static gboolean too_many(const Expansion *expansion)
{
    return img_yaml_fail(
        expansion->catalog->yaml, expansion->written, expansion->error,
        "once expanded, the catalog is past its limit of 10,000 images (or of 32 MiB)");
}

/* A copy of @value with each {axis} filled in from @point. */
static json_t *fill(Expansion *expansion, const json_t *value, const json_t *point)
{
    expansion->spent += VALUE_COST;
    if (json_is_string(value)) {
        g_autoptr(GString) text = g_string_new(json_string_value(value));
        img_json_each_member (point, axis, choice) {
            g_autofree char *slot = g_strconcat("{", axis, "}", NULL);
            if (text->len < IMG_YAML_SIZE_LIMIT)
                g_string_replace(text, slot, json_string_value(choice), 0);
        }
        expansion->spent += text->len;
        return json_string(text->str);
    }
    json_t *copy = json_is_array(value) ? json_array() : json_object();
    img_json_each (value, item)
        json_array_append_new(copy, fill(expansion, item, point));
    img_json_each_member (value, key, member) {
        if (value != expansion->written ||
            !(img_text_is(key, "matrix") || img_text_is(key, "exclude")))
            json_object_set_new(copy, key, fill(expansion, member, point));
    }
    return copy;
}

static gboolean add_entry(Expansion *expansion, const json_t *point)
{
    ImgCatalog *catalog = expansion->catalog;
    g_autoptr(json_t) filled = fill(expansion, expansion->written, point);
    gboolean has_fields = json_is_object(filled);
    g_autofree char *name =
        img_catalog_fold(has_fields ? img_json_text(filled, "name") : json_string_value(filled));
    if (!*name)
        return TRUE; /* A dash with nothing after it. */
    if (catalog->names->len == IMG_CATALOG_IMAGE_LIMIT || expansion->spent > EXPANSION_BUDGET)
        return too_many(expansion);
    if (strchr(name, '{'))
        return img_yaml_fail(catalog->yaml, expansion->written, expansion->error,
                             "'%s' has a {slot} that no axis of its matrix fills", name);
    const json_t *earlier = img_map_find(catalog->origins, name);
    if (earlier)
        return img_yaml_fail(catalog->yaml, expansion->written, expansion->error,
                             "'%s' is listed twice: also on line %zu", name,
                             img_yaml_line(catalog->yaml, earlier));
    img_map_put(catalog->origins, name, (json_t *)expansion->written);
    if (json_object_size(point) > 0)
        img_map_put(catalog->points, name, json_incref((json_t *)point));
    img_list_add(catalog->names, name);
    json_object_del(filled, "name");
    img_map_put(catalog->entries, name,
                json_object_size(filled) > 0 ? g_steal_pointer(&filled) : json_null());
    return TRUE;
}

static gboolean is_excluded(Expansion *expansion, const json_t *point)
{
    img_json_each (json_object_get(expansion->written, "exclude"), rule) {
        gboolean all = json_object_size(rule) > 0;
        img_json_each_member (rule, axis, choice)
            all = all && json_equal(choice, json_object_get(point, axis));
        expansion->spent++;
        if (all)
            return TRUE;
    }
    return FALSE;
}

static gboolean check_excludes(const Expansion *expansion, const json_t *matrix)
{
    img_json_each (json_object_get(expansion->written, "exclude"), rule) {
        img_json_each_member (rule, axis, choice) {
            if (!img_json_has(json_object_get(matrix, axis), json_string_value(choice)))
                return img_yaml_fail(expansion->catalog->yaml, choice, expansion->error,
                                     "exclude: the matrix has no %s '%s', so this excludes nothing",
                                     axis, json_string_value(choice));
        }
    }
    return TRUE;
}

/* An item with no matrix has one point, with no axes. */
static gboolean expand(Expansion *expansion)
{
    const json_t *matrix = json_object_get(expansion->written, "matrix");
    gsize count = 1;
    img_json_each_member (matrix, axis, choices) {
        count *= json_array_size(choices);
        if (count == 0)
            return img_yaml_fail(expansion->catalog->yaml, choices, expansion->error,
                                 "matrix: the axis '%s' has no values", axis);
        if (count > COMBINATION_LIMIT)
            return too_many(expansion);
    }
    if (!check_excludes(expansion, matrix))
        return FALSE;
    for (gsize number = 0; number < count; number++) {
        g_autoptr(json_t) point = json_object();
        gsize stride = count;
        img_json_each_member (matrix, axis, choices) {
            stride /= json_array_size(choices);
            json_object_set(point, axis,
                            json_array_get(choices, number / stride % json_array_size(choices)));
            expansion->spent++;
        }
        if (expansion->spent > EXPANSION_BUDGET)
            return too_many(expansion);
        if (!is_excluded(expansion, point) && !add_entry(expansion, point))
            return FALSE;
    }
    return TRUE;
}

static gboolean check_destination(const ImgYaml *yaml, GError **error)
{
    const json_t *repository = json_object_get(img_yaml_root(yaml), "repository");
    if (repository && json_object_get(img_yaml_root(yaml), "registry"))
        return img_yaml_fail(
            yaml, repository, error,
            "give `registry` (a repository for each name) or `repository` (one for all), not both");
    return TRUE;
}

ImgCatalog *img_catalog_parse(const char *text, const char *file, const char *schema,
                              const char *home, GError **error)
{
    g_autoptr(json_t) rules = img_schema_load(schema, error);
    if (!rules)
        return NULL;
    g_autoptr(ImgCatalog) catalog = g_new0(ImgCatalog, 1);
    catalog->yaml = img_yaml_parse(text, file, error);
    if (!catalog->yaml || !img_schema_check(rules, catalog->yaml, error) ||
        !check_destination(catalog->yaml, error) || !img_machines_check(catalog->yaml, error))
        return NULL;
    catalog->settings = img_settings_read(catalog->yaml, file, home);
    catalog->names = img_list_new();
    catalog->entries = img_map_new_of(json_decref);
    catalog->origins = img_map_new_of(NULL);
    catalog->points = img_map_new_of(json_decref);
    Expansion expansion = {catalog, .error = error};
    img_json_each (json_object_get(img_yaml_root(catalog->yaml), "images"), written) {
        expansion.written = written;
        if (!expand(&expansion))
            return NULL;
    }
    catalog->tags = img_tags_read(catalog, catalog->origins, error);
    return catalog->tags ? g_steal_pointer(&catalog) : NULL;
}

void img_catalog_free(ImgCatalog *catalog)
{
    if (!catalog)
        return;
    img_settings_unref(catalog->settings);
    img_array_free(catalog->names);
    img_yaml_free(catalog->yaml);
    img_map_free(catalog->entries);
    img_map_free(catalog->origins);
    img_map_free(catalog->points);
    img_map_free(catalog->tags);
    g_free(catalog);
}

gboolean img_catalog_has(const ImgCatalog *catalog, const char *name)
{
    return img_map_find(catalog->entries, name) != NULL;
}

const ImgList *img_catalog_tags(const ImgCatalog *catalog, const char *name)
{
    return img_map_find(catalog->tags, name);
}

const char *img_catalog_field(const ImgCatalog *catalog, const char *name, const char *field)
{
    return img_text_or(img_json_text(img_map_find(catalog->entries, name), field),
                       img_json_text(img_yaml_root(catalog->yaml), "defaults", field));
}

gboolean img_catalog_writes(const ImgCatalog *catalog, const char *name, const char *field)
{
    return json_object_get(img_map_find(catalog->entries, name), field) ||
           img_json_get(img_yaml_root(catalog->yaml), "defaults", field);
}

char *img_catalog_parent(const ImgCatalog *catalog, const char *name)
{
    const char *written = name ? img_text_or(img_catalog_field(catalog, name, "from"), NULL) : NULL;
    g_autofree char *parent = written ? img_catalog_fold(written) : NULL;
    /* A default is not meant for the image that it names. */
    if (img_text_is(parent, name) && !img_json_text(img_map_find(catalog->entries, name), "from"))
        return NULL;
    return g_steal_pointer(&parent);
}

json_t *img_catalog_without(const json_t *fields, const char *const *keys)
{
    json_t *rest = json_is_object(fields) ? json_copy((json_t *)fields) : json_object();
    for (; *keys; keys++)
        json_object_del(rest, *keys);
    return rest;
}

char *img_catalog_excerpt(const ImgCatalog *catalog, const char *name)
{
    static const char *const others[] = {"images", "gc",     "sync",     "nightly",
                                         "daemon", "accept", "cooldown", NULL};
    g_autoptr(json_t) excerpt = img_catalog_without(img_yaml_root(catalog->yaml), others);
    json_t *entries = img_json_ensure(excerpt, "images", json_object);
    g_autofree char *next = g_strdup(name);
    while (img_catalog_has(catalog, next) && !json_object_get(entries, next)) {
        json_object_set(entries, next, img_map_find(catalog->entries, next));
        g_autofree char *child = next;
        next = img_catalog_parent(catalog, child);
    }
    return img_json_dump(excerpt);
}

/* Adds the aliases and the labels that @written or @name may use. The others are other images'. */
static void add_tokens(json_t *written, const ImgSettings *settings, const char *name)
{
    g_autoptr(json_t) tokens = json_array();
    img_json_each_member (written, key, fields) {
        json_array_append(tokens, json_object_get(fields, "with"));
        json_array_append(tokens, json_object_get(fields, "nvcc_host"));
    }
    g_autofree char *entry = img_json_dump(tokens);
    g_autoptr(GString) text = g_string_new(name);
    g_string_ascii_down(g_string_append(text, entry));
    img_map_each (settings->aliases, alias) {
        if (!strstr(text->str, alias->key))
            continue;
        img_json_set(img_json_ensure(written, "aliases", json_object), alias->key, alias->text);
        g_string_ascii_down(g_string_append(text, alias->text));
    }
    img_list_each (settings->labels, label) {
        if (strstr(text->str, label))
            img_json_set(img_json_ensure(written, "labels", json_object), label, "");
    }
}

char *img_catalog_describe(const ImgCatalog *catalog, const char *name)
{
    /* A field that is added to entries counts unless it is listed here. */
    static const char *const naming[] = {"name", "matrix", "exclude", "tags", NULL};
    const json_t *root = img_yaml_root(catalog->yaml);
    g_autoptr(json_t) written = json_pack(
        "{so so sb}", "entry", img_catalog_without(img_map_find(catalog->entries, name), naming),
        "defaults", img_catalog_without(json_object_get(root, "defaults"), naming), "pin_packages",
        catalog->settings->pin_packages);
    add_tokens(written, catalog->settings, name);
    return json_dumps(written, JSON_COMPACT | JSON_SORT_KEYS);
}

gboolean img_catalog_names_base(const ImgCatalog *catalog, const char *kind)
{
    return img_json_text(img_yaml_root(catalog->yaml), "bases", kind) != NULL;
}

gboolean img_catalog_require(const ImgCatalog *catalog, const char *name, GError **error)
{
    if (!img_catalog_has(catalog, name))
        return img_fail(error, IMG_ERROR_INVALID, "'%s' is not in the catalog", name);
    return TRUE;
}

ImgList *img_catalog_select(const ImgCatalog *catalog, const ImgList *patterns, GError **error)
{
    if (img_count(patterns) == 0)
        return img_list_copy(catalog->names);
    g_autoptr(ImgMap) chosen = img_map_new();
    img_list_each (patterns, written) {
        g_autofree char *pattern = img_catalog_fold(written);
        if (!strpbrk(pattern, "*?[")) {
            img_map_set(chosen, pattern, "");
            continue;
        }
        gboolean matched = FALSE;
        img_list_each (catalog->names, name) {
            if (fnmatch(pattern, name, 0) == 0) {
                img_map_set(chosen, name, "");
                matched = TRUE;
            }
        }
        if (!matched)
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "no name in the catalog matches '%s'; see 'imgctl list'", pattern);
    }
    return img_map_keys(chosen);
}
