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

ImgList *img_filter_tags(const ImgList *tags, const ImgSyncFilter *filter, GError **error)
{
    const char *range = filter->versions, *pattern = filter->regex;
    if (range && !img_text_matches("(?:[ ,]*+(?>" BOUND "))+ *", range))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "'%s' is not a range of versions such as \">=12.4 <13\"", range);
    g_autofree char *whole = pattern ? g_strdup_printf("\\A(?:%s)\\z", pattern) : NULL;
    g_autoptr(GRegex) regex = whole ? g_regex_new(whole, 0, 0, NULL) : NULL;
    if (pattern && !regex)
        return img_fail_null(error, IMG_ERROR_INVALID, "'%s' is not a regular expression", pattern);
    ImgList *taken = img_list_new();
    img_list_each (tags, tag) {
        if ((img_count(filter->tags) == 0 || img_list_globs_match(filter->tags, tag)) &&
            !img_list_globs_match(filter->exclude, tag) &&
            (!regex || g_regex_match(regex, tag, 0, NULL)) && (!range || in_range(tag, range)))
            img_list_add(taken, tag);
    }
    return taken;
}

static gboolean is_wanted(const ImgDescriptor *child, const ImgList *platforms)
{
    img_list_each (platforms, written) {
        ImgPlatform wanted = img_platform_parse(written);
        if (img_platform_matches(&child->platform, &wanted))
            return TRUE;
    }
    return !child->has_platform;
}

ImgManifest *img_filter_platforms(const ImgManifest *index, const ImgList *platforms,
                                  GError **error)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    img_foreach (ImgDescriptor *, child, index->children) {
        const ImgDescriptor *image =
            child->attests ? img_descriptors_find(index->children, child->attests) : child;
        if (image && is_wanted(image, platforms))
            g_ptr_array_add(kept, child);
    }
    if (kept->len == img_count(index->children))
        return img_manifest_ref(index);
    if (kept->len == 0)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "it has none of the platforms");
    return img_manifest_new_index(kept, index, error);
}
