#include "resolve/basetags.h"

#include "core/text.h"
#include "core/version.h"

enum { NEAREST_EACH_WAY = 3 };

static json_t *parse_tag(const char *tag)
{
    g_auto(GStrv) parts = img_text_capture(
        "([0-9]+\\.[0-9]+(?:\\.[0-9]+)?)(-cudnn([0-9]*))?-devel-([a-z]+[0-9.]+)", tag);
    if (!parts)
        return NULL;
    return json_pack("{ss ss ss* ss}", "tag", tag, "cuda", parts[0], "cudnn",
                     *parts[1] ? parts[2] : NULL, "system", parts[3]);
}

static int newest_first(const char *a, const char *b)
{
    int order = img_version_compare(b, a);
    return order ? order : strcmp(b, a);
}

static json_t *devel_tags(const json_t *tags)
{
    g_autoptr(json_t) sorted = img_json_sorted(tags, newest_first);
    json_t *parsed = json_array();
    img_json_each (sorted, tag)
        json_array_append_new(parsed, parse_tag(json_string_value(tag)));
    return parsed;
}

static gboolean on_system(const json_t *tag, const ImgSpec *spec)
{
    g_autofree char *suffix = g_strconcat(img_json_text(spec->system, "os"),
                                          img_json_text(spec->system, "version"), NULL);
    return img_json_is(tag, "system", suffix);
}

json_t *img_basetags_candidates(const json_t *tags, const ImgSpec *spec)
{
    g_autoptr(json_t) devel = devel_tags(tags);
    json_t *candidates = json_array();
    img_json_each (devel, tag) {
        if (on_system(tag, spec) &&
            img_version_matches(img_spec_version(spec, "cuda"), img_json_text(tag, "cuda")))
            json_array_append(candidates, tag);
    }
    return candidates;
}

json_t *img_basetags_nearest(const json_t *tags, const ImgSpec *spec)
{
    const char *cuda = img_spec_version(spec, "cuda");
    g_autofree char *minor = img_version_cut(cuda, 2);
    g_autoptr(json_t) devel = devel_tags(tags), newer = json_array(), older = json_array(),
                      elsewhere = json_array();
    img_json_each (devel, tag) {
        json_t *name = json_object_get(tag, "tag");
        if (on_system(tag, spec) && img_version_compare(img_json_text(tag, "cuda"), cuda) > 0)
            json_array_insert(newer, 0, name);
        else if (on_system(tag, spec))
            json_array_append(older, name);
        else if (img_version_matches(minor, img_json_text(tag, "cuda")))
            json_array_append(elsewhere, name);
    }
    json_t *nearest = json_array();
    const json_t *groups[] = {older, newer, elsewhere};
    for (gsize group = 0; group < G_N_ELEMENTS(groups); group++) {
        for (gsize i = 0; i < NEAREST_EACH_WAY; i++)
            json_array_append(nearest, json_array_get(groups[group], i));
    }
    for (gsize i = 0, found = json_array_size(nearest); found == 0 && i < NEAREST_EACH_WAY; i++)
        json_array_append(nearest, json_object_get(json_array_get(devel, i), "tag"));
    return nearest;
}
