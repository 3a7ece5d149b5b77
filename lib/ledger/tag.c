#include "ledger/tag.h"

#include "core/text.h"

#define HEX_DIGITS "0123456789abcdef"

static const char *const WORDS[] = {
    [IMG_MARK_BUILD] = "build-", [IMG_MARK_CHECKED] = "checked-", [IMG_MARK_PASS] = "pass-",
    [IMG_MARK_FAIL] = "fail-",   [IMG_MARK_HOLD] = "hold-",       [IMG_MARK_ORPHAN] = "orphan-",
    [IMG_MARK_WANT] = "want-",   [IMG_MARK_PROMO] = "promo-",     [IMG_MARK_CLAIM] = "for-",
    [IMG_MARK_MACHINE] = "on-",  [IMG_MARK_KIT] = "kit-",
};

/* The length of the <build> that @text starts with, or 0. */
static gsize measure_build(const char *text)
{
    static const char form[] = "-99999999T999999Z-9"; /* A 9 is any digit. */
    if (strspn(text, HEX_DIGITS) != IMG_KEY_LENGTH)
        return 0;
    const char *c = text + IMG_KEY_LENGTH;
    for (const char *wanted = form; *wanted; wanted++, c++) {
        if (*wanted == '9' ? !g_ascii_isdigit(*c) : *c != *wanted)
            return 0;
    }
    return c - text + strspn(c, G_CSET_DIGITS);
}

/* The length of the <key> that @text starts with, if the rest is a claim's; else 0. */
static gsize measure_claim(const char *text)
{
    static const char form[] = "[0-9a-f]{16}-[0-9a-f]{1,8}-[0-9a-f]{1,12}-[0-9a-f]{1,6}-[0-9]{1,7}";
    return img_text_matches(form, text) ? IMG_KEY_LENGTH : 0;
}

gboolean img_tag_is_build(const char *text)
{
    return text && *text && strlen(text) < IMG_TAG_LIMIT && measure_build(text) == strlen(text);
}

gboolean img_tag_is_hash(const char *text)
{
    return text && *text && text[strspn(text, HEX_DIGITS)] == '\0';
}

gboolean img_mark_parse(const char *tag, ImgMark *mark)
{
    gsize kind = 0;
    while (kind < G_N_ELEMENTS(WORDS) && !g_str_has_prefix(tag, WORDS[kind]))
        kind++;
    if (kind == G_N_ELEMENTS(WORDS) || strlen(tag) > IMG_TAG_LIMIT)
        return FALSE;
    const char *build = tag + strlen(WORDS[kind]);
    gboolean is_claim = kind == IMG_MARK_CLAIM;
    gsize length = is_claim ? measure_claim(build) : measure_build(build);
    const char *rest = build + length;
    if (length == 0 || (!is_claim && *rest && (*rest != '-' || !img_tag_is_hash(rest + 1))))
        return FALSE;
    mark->kind = (ImgMarkKind)kind;
    mark->hash = *rest ? rest + 1 : NULL;
    g_strlcpy(mark->build, build, length + 1);
    g_strlcpy(mark->key, build, sizeof mark->key);
    return TRUE;
}

gboolean img_mark_parse_after_name(const char *tag, ImgMark *mark)
{
    while (!img_mark_parse(tag, mark)) {
        const char *dash = strchr(tag, '-');
        if (!dash)
            return FALSE;
        tag = dash + 1;
    }
    return TRUE;
}

char *img_mark_format(ImgMarkKind kind, const char *build, const char *hash)
{
    return g_strconcat(WORDS[kind], build, hash ? "-" : NULL, hash, NULL);
}

char *img_tag_of_newest(const char *build)
{
    return g_strdup_printf("%s%.*s", WORDS[IMG_MARK_BUILD], IMG_KEY_LENGTH, build);
}
