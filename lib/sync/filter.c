#include "sync/filter.h"

#include "core/text.h"
#include "core/version.h"

#define BOUND "(<=|>=|!=|==|=|<|>|)\\s*v?([0-9]+(?:\\.[0-9]+)*)"

static gboolean in_range(const char *tag, const char *range)
{
    const char *version = tag + (*tag == 'v');
    if (img_version_length(version) == 0)
        return FALSE;
    while (*(range += strspn(range, " ,"))) {
        g_auto(GStrv) bound = img_text_capture("(" BOUND ").*", range);
        int order = img_version_compare_written(version, bound[2]);
        const char *allowed = img_text_is(bound[1], "!=") ? "<>" : img_text_or(bound[1], "=");
        if (!strchr(allowed, "<=>"[order + 1]))
            return FALSE;
        range += strlen(bound[0]);
    }
    return TRUE;
}

json_t *img_filter_tags(const json_t *tags, const json_t *job, GError **error)
{
    const char *range = img_json_text(job, "versions"), *pattern = img_json_text(job, "regex");
    if (range && !img_text_matches("(?:[ ,]*+(?>" BOUND "))+ *", range))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "'%s' is not a range of versions such as \">=12.4 <13\"", range);
    g_autofree char *whole = pattern ? g_strdup_printf("\\A(?:%s)\\z", pattern) : NULL;
    g_autoptr(GRegex) regex = whole ? g_regex_new(whole, 0, 0, NULL) : NULL;
    if (pattern && !regex)
        return img_fail_null(error, IMG_ERROR_INVALID, "'%s' is not a regular expression", pattern);
    const json_t *globs = json_object_get(job, "tags");
    json_t *taken = json_array();
    img_json_each (tags, each) {
        const char *tag = json_string_value(each);
        if ((json_array_size(globs) == 0 || img_text_globbed(globs, tag)) &&
            !img_text_globbed(json_object_get(job, "exclude"), tag) &&
            (!regex || g_regex_match(regex, tag, 0, NULL)) && (!range || in_range(tag, range)))
            json_array_append(taken, each);
    }
    return taken;
}

static const char *attested_digest(const json_t *child)
{
    return img_json_text(child, "annotations", "vnd.docker.reference.digest");
}

static gboolean is_wanted(const json_t *child, const json_t *platforms)
{
    img_json_each (platforms, platform) {
        if (img_platform_matches(json_object_get(child, "platform"), json_string_value(platform)))
            return TRUE;
    }
    return !json_object_get(child, "platform");
}

ImgManifest *img_filter_platforms(const ImgManifest *index, const json_t *platforms, GError **error)
{
    const json_t *children = img_manifest_children(index);
    g_autoptr(json_t) kept = json_array();
    img_json_each (children, child) {
        const json_t *image = attested_digest(child)
                                  ? img_json_find(children, "digest", attested_digest(child))
                                  : child;
        if (image && is_wanted(image, platforms))
            json_array_append(kept, child);
    }
    if (json_array_size(kept) == json_array_size(children))
        return img_manifest_new(index->bytes, error);
    if (json_array_size(kept) == 0)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "it has none of the platforms");
    g_autoptr(json_t) reduced = json_copy(index->json);
    json_object_set(reduced, "manifests", kept);
    char *text = img_json_dump(reduced);
    g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
    return img_manifest_new(bytes, error);
}
