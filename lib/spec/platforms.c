#include "spec/platforms.h"

#include "core/text.h"

static const struct {
    ImgPlatform platform;
    const char *arch;
} KNOWN[] = {
    {{"linux", "amd64", ""}, "x86_64"},    {{"linux", "arm64", ""}, "aarch64"},
    {{"linux", "ppc64le", ""}, "ppc64le"}, {{"linux", "riscv64", ""}, "riscv64"},
    {{"linux", "s390x", ""}, "s390x"},
};

const ImgPlatform *img_platforms_find(const char *word)
{
    if (img_text_is(word, "linux/arm64/v8"))
        word = "arm64";
    if (word && g_str_has_prefix(word, "linux/"))
        word += strlen("linux/");
    for (gsize i = 0; i < G_N_ELEMENTS(KNOWN); i++) {
        if (img_text_is(word, KNOWN[i].platform.architecture) || img_text_is(word, KNOWN[i].arch))
            return &KNOWN[i].platform;
    }
    return NULL;
}

static char *write_id(const char *name, const ImgPlatform *platform)
{
    g_autofree char *written = img_platform_format(platform);
    return g_strjoin("@", name, platform == &KNOWN[0].platform ? NULL : written, NULL);
}

ImgList *img_platforms_all_ids(const char *name)
{
    ImgList *ids = img_list_new();
    for (gsize i = 0; i < G_N_ELEMENTS(KNOWN); i++)
        g_ptr_array_add(ids, write_id(name, &KNOWN[i].platform));
    return ids;
}

GPtrArray *img_platforms_read(const ImgList *words, GError **error)
{
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    img_list_each (words, written) {
        g_autofree char *word = img_catalog_fold(written);
        if (*word && !img_platforms_find(word))
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "'%s' is not a platform: give linux/amd64, linux/arm64, "
                                 "linux/ppc64le, linux/riscv64 or linux/s390x",
                                 word);
        g_ptr_array_add(named, (gpointer)img_platforms_find(word));
    }
    GPtrArray *in_order = g_ptr_array_new();
    for (gsize i = 0; i < G_N_ELEMENTS(KNOWN); i++) {
        if (g_ptr_array_find(named, &KNOWN[i].platform, NULL))
            g_ptr_array_add(in_order, (gpointer)&KNOWN[i].platform);
    }
    return in_order;
}

gboolean img_platforms_include(const GPtrArray *chosen, const ImgPlatform *platform)
{
    return img_count(chosen) == 0 || g_ptr_array_find((GPtrArray *)chosen, platform, NULL);
}

const char *img_platforms_arch(const ImgPlatform *platform)
{
    gsize i = 0;
    while (i + 1 < G_N_ELEMENTS(KNOWN) && &KNOWN[i].platform != platform)
        i++;
    return KNOWN[i].arch;
}

char *img_platforms_name_of(const char *id)
{
    return g_strndup(id, strcspn(id, "@"));
}

/* A platform in the name outranks the defaults, and those outrank the parent's. */
static void list_platforms(ImgSpec *spec)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) written = img_platforms_read(spec->entry->platforms, &cause);
    if (cause)
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry", "platforms: %s", cause->message);

    const ImgPlatform *named = spec->platform;
    spec->names_platform = named != NULL;
    gboolean differs = img_count(written) > 1 || !img_platforms_include(written, named);
    if (named && differs && img_list_has(spec->entry->own_fields, "platforms"))
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                             "platforms: the name says %s alone; take that out of it",
                             img_platforms_arch(named));
    if (named)
        g_ptr_array_add(spec->platforms, (gpointer)named);
    else if (img_count(written) > 0)
        g_ptr_array_extend(spec->platforms, written, NULL, NULL);
    else if (spec->parent)
        g_ptr_array_extend(spec->platforms, spec->parent->platforms, NULL, NULL);
    else
        g_ptr_array_add(spec->platforms, (gpointer)&KNOWN[0].platform);
}

void img_platforms_choose(ImgSpec *spec, const ImgPlatform *wanted)
{
    list_platforms(spec);
    const ImgPlatform *first = spec->platforms->pdata[0];
    spec->platform = img_platforms_include(spec->platforms, wanted) ? wanted : first;
    spec->arch = spec->project ? img_platforms_arch(spec->platform) : NULL;

    spec->platform_name = img_platform_format(spec->platform);
    spec->id = write_id(spec->name, spec->platform);
    spec->title =
        g_strjoin(" ", spec->name, spec->platforms->len == 1 ? NULL : spec->platform_name, NULL);
}
