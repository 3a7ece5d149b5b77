#include "config/schema.h"

#include "core/text.h"

typedef struct {
    const json_t *definitions;
    const ImgYaml *yaml;
    GError **error;
} Checker;

static const json_t *dereference(const Checker *checker, const json_t *rule)
{
    const char *ref = img_json_text(rule, "$ref");
    return ref ? dereference(checker, json_object_get(checker->definitions, strrchr(ref, '/') + 1))
               : rule;
}

static const char *shape(gboolean object, gboolean array)
{
    if (object)
        return "a mapping of keys";
    return array ? "a list" : "a single value";
}

static const char *rule_shape(const json_t *rule)
{
    const json_t *type = json_object_get(rule, "type");
    return shape(img_json_is(rule, "type", "object") || img_json_has(type, "object"),
                 img_json_is(rule, "type", "array") || img_json_has(type, "array"));
}

static gboolean check(const Checker *checker, const json_t *rule, json_t *value, const char *name);

static gboolean check_text(const Checker *checker, const json_t *rule, const char *text,
                           const json_t *place, const char *name)
{
    const json_t *choices = json_object_get(rule, "enum");
    const char *pattern = img_json_text(rule, "pattern");
    if (choices && !img_json_has(choices, text)) {
        g_autofree char *list = img_json_join(choices, ", ");
        return img_yaml_fail(checker->yaml, place, checker->error, "%s: '%s' is not one of %s",
                             name, text, list);
    }
    if (pattern && !img_text_matches(pattern, text)) {
        /* A value in the wrong form may be a URL with a password in it. */
        gboolean secret = strchr(text, '@') && strstr(text, "://");
        return img_yaml_fail(checker->yaml, place, checker->error, "%s: '%.200s' is not %s", name,
                             secret ? "..." : text, img_json_text(rule, "title"));
    }
    return TRUE;
}

static gboolean check_object(const Checker *checker, const json_t *rule, json_t *object,
                             const char *name)
{
    const json_t *known = json_object_get(rule, "properties"),
                 *others = json_object_get(rule, "additionalProperties");
    const json_t *key_rule = dereference(checker, json_object_get(rule, "propertyNames"));
    const json_t *shared = json_object_get(rule, "allOf");
    img_json_each (shared, each) {
        if (!check(checker, each, object, name))
            return FALSE;
    }
    g_autoptr(json_t) keys = img_json_keys(object);
    img_json_each (keys, each) {
        const char *key = json_string_value(each);
        json_t *value = json_object_get(object, key);
        if (!check_text(checker, key_rule, key, value, name))
            return FALSE;
        if (shared)
            continue;
        const json_t *inner = json_object_get(known, key);
        if (!inner && !json_is_object(others)) {
            g_autoptr(json_t) listed = img_json_keys(known);
            g_autoptr(ImgList) names = img_json_to_list(listed);
            return img_yaml_fail(checker->yaml, value, checker->error,
                                 "unknown key '%s'; the nearest known one is '%s'", key,
                                 img_list_nearest(names, key));
        }
        if (inner && img_text_is(json_string_value(value), ""))
            json_object_del(object, key);
        else if (!check(checker, inner ? inner : others, value, key))
            return FALSE;
    }
    if (img_json_int(rule, "maxProperties") == 1 && json_object_size(object) != 1) {
        g_autoptr(json_t) listed = img_json_keys(known);
        g_autofree char *choices = img_json_join(listed, " or ");
        return img_yaml_fail(checker->yaml, object, checker->error, "%s: give either %s", name,
                             choices);
    }
    img_json_each (json_object_get(rule, "required"), key) {
        if (!json_object_get(object, json_string_value(key)))
            return img_yaml_fail(checker->yaml, object, checker->error, "%s: '%s' is missing", name,
                                 json_string_value(key));
    }
    return TRUE;
}

static gboolean check(const Checker *checker, const json_t *rule, json_t *value, const char *name)
{
    const char *found = shape(json_is_object(value), json_is_array(value));
    rule = dereference(checker, rule);
    img_json_each (json_object_get(rule, "anyOf"), choice) {
        rule = dereference(checker, choice);
        if (img_text_is(rule_shape(rule), found))
            break;
    }
    if (!img_text_is(rule_shape(rule), found))
        return img_yaml_fail(checker->yaml, value, checker->error, "%s: expected %s, found %s",
                             name, rule_shape(rule), found);
    if (json_is_object(value))
        return check_object(checker, rule, value, name);
    img_json_each (value, item) {
        if (!check(checker, json_object_get(rule, "items"), item, name))
            return FALSE;
    }
    return json_is_array(value) || check_text(checker, rule, json_string_value(value), value, name);
}

gboolean img_schema_is_there(const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return img_fail(
            error, IMG_ERROR_INVALID,
            "%s is missing: install imgctl's data files, or name their folder in IMGCTL_DATA",
            path);
    return TRUE;
}

json_t *img_schema_load(const char *path, GError **error)
{
    if (!img_schema_is_there(path, error))
        return NULL;
    return img_json_load(path, error);
}

gboolean img_schema_check(const json_t *schema, const ImgYaml *yaml, GError **error)
{
    Checker checker = {json_object_get(schema, "definitions"), yaml, error};
    return check(&checker, schema, img_yaml_root(yaml), "the file");
}
