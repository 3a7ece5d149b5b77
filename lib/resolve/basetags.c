#include "resolve/basetags.h"

#include "core/text.h"
#include "core/version.h"

enum { NEAREST_EACH_WAY = 3 };

static void base_tag_free(ImgBaseTag *tag)
{
    g_free(tag->tag);
    g_free(tag->cuda);
    g_free(tag->system);
    g_free(tag->cudnn);
    g_free(tag);
}

static int newest_first(const char *a, const char *b)
{
    int order = img_version_compare(b, a);
    return order ? order : strcmp(b, a);
}

static GPtrArray *read_tags(const ImgList *tags, ImgFlavour flavour)
{
    g_autoptr(ImgList) sorted = img_list_sorted(tags, newest_first);
    GPtrArray *all = img_array_new(base_tag_free);
    img_list_each (sorted, text) {
        g_auto(GStrv) parts = img_text_capture(
            "([0-9]+\\.[0-9]+(?:\\.[0-9]+)?)(-cudnn([0-9]*))?-([a-z]+)-([a-z]+[0-9.]+)", text);
        if (!parts || !img_text_is(parts[3], IMG_FLAVOURS[flavour]))
            continue;
        ImgBaseTag *tag = img_new(ImgBaseTag, g_strdup(text), g_strdup(parts[0]),
                                  g_strdup(parts[4]), g_strdup(*parts[1] ? parts[2] : NULL));
        g_ptr_array_add(all, tag);
    }
    return all;
}

static gboolean on_system(const ImgBaseTag *tag, const ImgSpec *spec)
{
    g_autofree char *system = g_strconcat(spec->system->os, spec->system->version, NULL);
    return img_text_is(tag->system, system);
}

GPtrArray *img_basetags_candidates(const ImgList *tags, const ImgSpec *spec)
{
    GPtrArray *candidates = read_tags(tags, spec->flavour);
    for (guint i = candidates->len; i-- > 0;) {
        const ImgBaseTag *tag = candidates->pdata[i];
        if (!on_system(tag, spec) ||
            !img_version_matches(img_spec_version(spec, "cuda"), tag->cuda))
            g_ptr_array_remove_index(candidates, i);
    }
    return candidates;
}

ImgList *img_basetags_cudas(const ImgList *tags, const ImgSpec *spec)
{
    g_autoptr(GPtrArray) all = read_tags(tags, spec->flavour);
    ImgList *cudas = img_list_new();
    img_foreach (const ImgBaseTag *, tag, all)
        img_list_add_once(cudas, on_system(tag, spec) ? tag->cuda : NULL);
    return cudas;
}

static void add_first_few(ImgList *nearest, const GPtrArray *tags)
{
    img_foreach (const ImgBaseTag *, tag, tags) {
        if (tag_index < NEAREST_EACH_WAY)
            img_list_add(nearest, tag->tag);
    }
}

ImgList *img_basetags_nearest(const ImgList *tags, const ImgSpec *spec)
{
    const char *cuda = img_spec_version(spec, "cuda");
    g_autofree char *minor = img_version_cut(cuda, 2);
    g_autoptr(GPtrArray) all = read_tags(tags, spec->flavour);
    g_autoptr(GPtrArray) newer = g_ptr_array_new(), older = g_ptr_array_new(),
                         elsewhere = g_ptr_array_new();
    img_foreach (ImgBaseTag *, tag, all) {
        if (on_system(tag, spec) && img_version_compare(tag->cuda, cuda) > 0)
            g_ptr_array_insert(newer, 0, tag);
        else if (on_system(tag, spec))
            g_ptr_array_add(older, tag);
        else if (img_version_matches(minor, tag->cuda))
            g_ptr_array_add(elsewhere, tag);
    }

    ImgList *nearest = img_list_new();
    add_first_few(nearest, older);
    add_first_few(nearest, newer);
    add_first_few(nearest, elsewhere);
    if (nearest->len == 0)
        add_first_few(nearest, all);
    return nearest;
}
