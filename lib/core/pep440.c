#include "core/pep440.h"

#include "core/text.h"
#include "core/version.h"

#define VERSION                                                                                    \
    "(?i)v?(?:([0-9]+)!)?([0-9]+(?:\\.[0-9]+)*)"                                                   \
    "(?:[-_.]?(alpha|beta|preview|pre|rc|a|b|c)[-_.]?([0-9]*))?"                                   \
    "(?:(-(?=[0-9])|[-_.]?(?:post|rev|r)[-_.]?)([0-9]*))?"                                         \
    "(?:[-_.]?(dev)[-_.]?([0-9]*))?(?:\\+([\\w.-]+))?"

/* A version is the groups of that pattern, each "" if it is not written. */
enum { EPOCH, RELEASE, PHASE, PHASE_NUMBER, POST, POST_NUMBER, DEV, DEV_NUMBER, LOCAL };

enum { ONLY_DEV, ALPHA, BETA, CANDIDATE, FINAL };

static int phase_of(GStrv version)
{
    switch (g_ascii_tolower(*version[PHASE])) {
    case '\0':
        return *version[DEV] && !*version[POST] ? ONLY_DEV : FINAL;
    case 'a':
        return ALPHA;
    case 'b':
        return BETA;
    default:
        return CANDIDATE;
    }
}

static gsize count_numbers(GStrv version)
{
    gsize count = 1;
    for (const char *c = version[RELEASE]; *c; c++)
        count += *c == '.';
    return count;
}

/* By their epochs, and the first @count numbers of their releases. */
static int compare_releases(GStrv a, GStrv b, gsize count)
{
    const char *epochs[] = {a[EPOCH], b[EPOCH]}, *x = a[RELEASE], *y = b[RELEASE];
    int order = img_version_compare_digits(&epochs[0], &epochs[1]);
    for (; order == 0 && count > 0 && (*x || *y); count--) {
        order = img_version_compare_digits(&x, &y);
        x += *x == '.';
        y += *y == '.';
    }
    return order;
}

static int compare_numbers(const char *a, const char *b)
{
    return img_version_compare_digits(&a, &b);
}

/* By all but what follows a +. */
static int compare_public(GStrv a, GStrv b)
{
    const int orders[] = {
        compare_releases(a, b, G_MAXSIZE),
        phase_of(a) - phase_of(b),
        compare_numbers(a[PHASE_NUMBER], b[PHASE_NUMBER]),
        !*b[POST] - !*a[POST],
        compare_numbers(a[POST_NUMBER], b[POST_NUMBER]),
        !*a[DEV] - !*b[DEV],
        compare_numbers(a[DEV_NUMBER], b[DEV_NUMBER]),
    };
    for (gsize i = 0; i < G_N_ELEMENTS(orders); i++) {
        if (orders[i] != 0)
            return orders[i];
    }
    return 0;
}

/* A number is above any word. */
static int compare_local(GStrv a, GStrv b)
{
    g_autoptr(ImgList) xs = img_list_split(a[LOCAL], "-_."), ys = img_list_split(b[LOCAL], "-_.");
    for (gsize i = 0; i < MIN(xs->len, ys->len); i++) {
        const char *x = xs->pdata[i], *y = ys->pdata[i];
        gboolean is_number = img_text_matches("[0-9]+", x);
        int order = is_number - img_text_matches("[0-9]+", y);
        if (order == 0)
            order = is_number ? compare_numbers(x, y) : g_ascii_strcasecmp(x, y);
        if (order != 0)
            return order;
    }
    return (int)xs->len - (int)ys->len;
}

int img_pep440_compare(const char *a, const char *b)
{
    g_auto(GStrv) x = img_text_capture(VERSION, a), y = img_text_capture(VERSION, b);
    if (!x && !y)
        return strcmp(a, b);
    if (!x || !y)
        return x ? 1 : -1;
    int order = compare_public(x, y);
    return order != 0 ? order : compare_local(x, y);
}

static gboolean is_early(GStrv version)
{
    return *version[PHASE] || *version[DEV];
}

static gboolean equals(GStrv have, GStrv want, gboolean is_prefix)
{
    if (is_prefix)
        return compare_releases(have, want, count_numbers(want)) == 0;
    return compare_public(have, want) == 0 && (!*want[LOCAL] || compare_local(have, want) == 0);
}

static gboolean meets_one(GStrv have, const char *specifier)
{
    g_auto(GStrv) parts =
        img_text_capture("\\s*(~=|={2,3}|!=|<=?|>=?)\\s*(\\S+?)(\\.\\*)?\\s*", specifier);
    g_auto(GStrv) want = parts ? img_text_capture(VERSION, parts[1]) : NULL;
    if (!want)
        return TRUE;
    const char *sign = parts[0];
    int order = compare_public(have, want);
    gboolean same_release = compare_releases(have, want, G_MAXSIZE) == 0;
    if (*sign == '=' || *sign == '!')
        return equals(have, want, *parts[2]) == (*sign == '=');
    if (*sign == '~')
        return order >= 0 && compare_releases(have, want, count_numbers(want) - 1) == 0;
    if (sign[1] == '=')
        return *sign == '<' ? order <= 0 : order >= 0;
    if (*sign == '<')
        return order < 0 && !(same_release && is_early(have) && !is_early(want));
    return order > 0 && !(same_release && *have[POST] && !*want[POST]);
}

gboolean img_pep440_meets(const char *version, const char *specifiers)
{
    g_auto(GStrv) have = img_text_capture(VERSION, version);
    if (!have)
        return TRUE;
    g_autoptr(ImgList) all = img_list_split(specifiers, ",");
    img_list_each (all, specifier) {
        if (!meets_one(have, specifier))
            return FALSE;
    }
    return TRUE;
}

gboolean img_pep440_is_valid(const char *version)
{
    return img_text_matches(VERSION, version);
}
