#include "core/pep440.h"

#include "core/text.h"

#define VERSION                                                                                    \
    "(?i)v?(?:([0-9]+)!)?([0-9]+(?:\\.[0-9]+)*)"                                                   \
    "(?:[-_.]?(alpha|beta|preview|pre|rc|a|b|c)[-_.]?([0-9]*))?"                                   \
    "(?:(-(?=[0-9])|[-_.]?(?:post|rev|r)[-_.]?)([0-9]*))?"                                         \
    "(?:[-_.]?(dev)[-_.]?([0-9]*))?(?:\\+([\\w.-]+))?"

enum { RELEASE_LIMIT = 8 };

/* Where each number stands in a version's key. */
enum { EPOCH, RELEASE, PHASE = RELEASE + RELEASE_LIMIT, PHASE_NUMBER, POST, DEV, KEY_LENGTH };

enum { ONLY_DEV, ALPHA, BETA, CANDIDATE, FINAL };

typedef struct {
    gint64 key[KEY_LENGTH]; /* Versions are in the order of their keys. */
    gsize written;          /* How many numbers its release has. */
    guint local;            /* A hash of what follows "+"; 0 if nothing does. */
} Version;

static gint64 number(const char *digits)
{
    return g_ascii_strtoll(digits, NULL, 10);
}

static int phase_of(const char *word, gboolean is_only_dev)
{
    switch (g_ascii_tolower(*word)) {
    case '\0':
        return is_only_dev ? ONLY_DEV : FINAL;
    case 'a':
        return ALPHA;
    case 'b':
        return BETA;
    default:
        return CANDIDATE;
    }
}

static gboolean parse(const char *text, Version *version)
{
    g_auto(GStrv) parts = img_text_capture(VERSION, text);
    if (!parts)
        return FALSE;
    g_auto(GStrv) release = g_strsplit(parts[1], ".", RELEASE_LIMIT);
    *version = (Version){.written = g_strv_length(release)};
    version->key[EPOCH] = number(parts[0]);
    for (gsize i = 0; i < version->written; i++)
        version->key[RELEASE + i] = number(release[i]);
    version->key[PHASE] = phase_of(parts[2], *parts[6] && !*parts[4]);
    version->key[PHASE_NUMBER] = number(parts[3]);
    version->key[POST] = *parts[4] ? number(parts[5]) : -1;
    version->key[DEV] = *parts[6] ? number(parts[7]) : G_MAXINT64;
    version->local = *parts[8] ? g_str_hash(parts[8]) : 0;
    return TRUE;
}

/* By the first @length numbers of their keys. */
static int compare(const Version *a, const Version *b, gsize length)
{
    for (gsize i = 0; i < length; i++) {
        if (a->key[i] != b->key[i])
            return a->key[i] < b->key[i] ? -1 : 1;
    }
    return 0;
}

static gboolean is_early(const Version *version)
{
    return version->key[PHASE] != FINAL || version->key[DEV] != G_MAXINT64;
}

static gboolean equals(const Version *have, const Version *want, gboolean is_prefix)
{
    if (is_prefix)
        return compare(have, want, RELEASE + want->written) == 0;
    return compare(have, want, KEY_LENGTH) == 0 && (!want->local || have->local == want->local);
}

static gboolean meets_one(const Version *have, const char *specifier)
{
    g_auto(GStrv) parts =
        img_text_capture("\\s*(~=|={2,3}|!=|<=?|>=?)\\s*(\\S+?)(\\.\\*)?\\s*", specifier);
    Version want;
    if (!parts || !parse(parts[1], &want))
        return TRUE;
    const char *sign = parts[0];
    int order = compare(have, &want, KEY_LENGTH);
    gboolean same_release = compare(have, &want, PHASE) == 0;
    if (*sign == '=' || *sign == '!')
        return equals(have, &want, *parts[2]) == (*sign == '=');
    if (*sign == '~')
        return order >= 0 && compare(have, &want, RELEASE + want.written - 1) == 0;
    if (sign[1] == '=')
        return *sign == '<' ? order <= 0 : order >= 0;
    if (*sign == '<')
        return order < 0 && !(same_release && is_early(have) && !is_early(&want));
    return order > 0 && !(same_release && have->key[POST] >= 0 && want.key[POST] < 0);
}

gboolean img_pep440_meets(const char *version, const char *specifiers)
{
    Version have;
    if (!parse(version, &have))
        return TRUE;
    g_autoptr(ImgList) all = img_list_split(specifiers, ",");
    img_list_each (all, specifier) {
        if (!meets_one(&have, specifier))
            return FALSE;
    }
    return TRUE;
}
