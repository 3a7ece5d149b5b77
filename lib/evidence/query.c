#include "evidence/query.h"

#include "core/order.h"
#include "core/pep440.h"
#include "core/text.h"

#include <fnmatch.h>

gboolean img_query_is_advisory(const char *text)
{
    return img_text_matches("(?i:(cve|pysec|mal)-[0-9]{4}-[0-9]+|ghsa(-\\w{4}){3})|GHSA-[\\w-]+|"
                            "[A-Z]{2,}(-[A-Z]+)*-[0-9][\\w:.-]*|[A-Z]{3,}(-[A-Z0-9]+)+",
                            text);
}

static gboolean add_conditions(ImgPackageQuery *query, const char *text)
{
    g_auto(GStrv) all = g_strsplit(text, ",", -1);
    for (char **condition = all; *condition; condition++) {
        g_auto(GStrv) parts =
            img_text_capture("\\s*(==?|[!~]=|[<>]=?)\\s*([^\\s=<>]+)\\s*", *condition);
        if (!parts || (!strchr("=!", *parts[0]) && !img_text_matches("[0-9][^*?[]*", parts[1])))
            return FALSE;
        img_list_add(query->signs, parts[0]);
        img_list_add(query->versions, parts[1]);
    }
    return TRUE;
}

gboolean img_query_parse(const char *text, ImgPackageQuery *query, GError **error)
{
    g_auto(GStrv) parts = img_text_capture("\\s*([^\\s=<>!~,]+)\\s*(.*)", text);
    *query = (ImgPackageQuery){parts ? img_text_fold_name(parts[0]) : NULL, img_list_new(),
                               img_list_new()};
    if (parts && add_conditions(query, parts[1]))
        return TRUE;
    return img_fail(
        error, IMG_ERROR_INVALID,
        "'%s' is not PACKAGE, PACKAGE=VERSION, a range or an advisory, such as 'libssl*', "
        "xz-utils=5.6, 'urllib3>=2,<2.0.7' or CVE-2023-45803",
        text);
}

void img_query_clear(ImgPackageQuery *query)
{
    g_free(query->name);
    img_array_free(query->signs);
    img_array_free(query->versions);
}

static gboolean is_release_of(const char *want, const char *have)
{
    if (strpbrk(want, "*?["))
        return fnmatch(want, have, 0) == 0;
    return g_str_has_prefix(have, want) && !g_ascii_isdigit(have[strlen(want)]);
}

static gboolean meets(const ImgPackage *package, const char *have, const char *sign,
                      const char *want)
{
    if (!strchr(want, ':') && strchr(have, ':'))
        have = strchr(have, ':') + 1;
    if (*sign == '=' || *sign == '!')
        return is_release_of(want, have) == (*sign == '=');

    const char *dash = img_package_is_systems(package) ? strrchr(have, '-') : NULL;
    g_autofree char *bare =
        dash && !strchr(want, '-') ? g_strndup(have, dash - have) : g_strdup(have);
    g_autofree char *specifier = g_strconcat(sign, want, NULL);
    gboolean is_pythons = img_pep440_is_valid(bare) && img_pep440_is_valid(want);
    if (*sign == '~' || (is_pythons && img_text_is(package->kind, "pypi")))
        return is_pythons && img_pep440_meets(bare, specifier);
    int order = img_order_compare(package->kind, bare, want);
    if (order == 0)
        return sign[1] == '=';
    return (order < 0) == (*sign == '<');
}

static gboolean matches_as(const ImgPackageQuery *query, const ImgPackage *package,
                           const char *name, const char *version)
{
    g_autofree char *folded = img_text_fold_name(name);
    if (fnmatch(query->name, folded, 0) != 0)
        return FALSE;
    img_list_each (query->signs, sign) {
        if (!meets(package, version, sign, query->versions->pdata[sign_index]))
            return FALSE;
    }
    return TRUE;
}

gboolean img_query_matches(const ImgPackageQuery *query, const ImgPackage *package)
{
    return matches_as(query, package, package->name, package->version) ||
           (package->source && !img_text_is(package->source, package->name) &&
            matches_as(query, package, package->source, package->source_version));
}
