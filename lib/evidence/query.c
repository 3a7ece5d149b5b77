#include "evidence/query.h"

#include "core/text.h"

#include <fnmatch.h>

gboolean img_query_parse(const char *text, ImgPackageQuery *query, GError **error)
{
    g_auto(GStrv) parts =
        img_text_capture("\\s*([^\\s=<>!~,]+)\\s*(?:==?\\s*([^\\s=<>,]+))?\\s*", text);
    if (!parts)
        return img_fail(error, IMG_ERROR_INVALID,
                        "'%s' is not PACKAGE or PACKAGE=VERSION, such as xz-utils=5.6 or 'libssl*'",
                        text);
    *query = (ImgPackageQuery){img_text_fold_name(parts[0]), g_strdup(img_text_or(parts[1], NULL))};
    return TRUE;
}

void img_query_clear(ImgPackageQuery *query)
{
    g_free(query->name);
    g_free(query->version);
}

static gboolean is_release_of(const char *want, const char *have)
{
    if (!strchr(want, ':') && strchr(have, ':'))
        have = strchr(have, ':') + 1;
    if (strpbrk(want, "*?["))
        return fnmatch(want, have, 0) == 0;
    return g_str_has_prefix(have, want) && !g_ascii_isdigit(have[strlen(want)]);
}

gboolean img_query_matches(const ImgPackageQuery *query, const char *name, const char *version)
{
    g_autofree char *folded = img_text_fold_name(name);
    return fnmatch(query->name, folded, 0) == 0 &&
           (!query->version || is_release_of(query->version, version));
}
