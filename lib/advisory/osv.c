#include "advisory/osv.h"

#include "core/order.h"
#include "core/pep440.h"
#include "core/text.h"

enum { SUMMARY_LIMIT = 120 };

static void add_names(ImgList *names, const json_t *written)
{
    img_json_each (written, name) {
        if (img_text_matches("\\S+", json_string_value(name)))
            img_list_add_once(names, json_string_value(name));
    }
}

static char *read_summary(const json_t *record)
{
    const char *text =
        img_text_or(img_json_text(record, "summary"), img_json_text(record, "details"));
    g_autofree char *line = img_text_first_line(text ? text : "");
    return g_utf8_substring(line, 0, MIN(g_utf8_strlen(line, -1), SUMMARY_LIMIT));
}

/* Only a word is taken, and no CVSS vector. */
static char *read_severity(const json_t *record)
{
    const json_t *ubuntus = img_json_find(json_object_get(record, "severity"), "type", "Ubuntu");
    const char *word = img_text_or(img_json_text(record, "database_specific", "severity"),
                                   img_json_text(ubuntus, "score"));
    return g_ascii_strdown(img_text_matches("[A-Za-z]{1,12}", word) ? word : "", -1);
}

/* Some distributions name the flaws that they mend as related. Elsewhere that means only similar.
 */
ImgAdvisory *img_advisory_read(const json_t *record, gboolean is_systems)
{
    if (!img_text_matches("\\S+", img_json_text(record, "id")))
        return NULL;
    ImgAdvisory *advisory = img_new(ImgAdvisory, img_json_dup(record, "id"), img_list_new(),
                                    read_summary(record), read_severity(record));
    add_names(advisory->aliases, json_object_get(record, "aliases"));
    add_names(advisory->aliases, json_object_get(record, "upstream"));
    if (is_systems && advisory->aliases->len == 0)
        add_names(advisory->aliases, json_object_get(record, "related"));
    return advisory;
}

void img_advisory_free(ImgAdvisory *advisory)
{
    g_free(advisory->id);
    img_array_free(advisory->aliases);
    g_free(advisory->summary);
    g_free(advisory->severity);
    g_free(advisory);
}

gboolean img_advisory_is_named(const ImgAdvisory *advisory, const char *name)
{
    img_list_each (advisory->aliases, alias) {
        if (g_ascii_strcasecmp(alias, name) == 0)
            return TRUE;
    }
    return g_ascii_strcasecmp(advisory->id, name) == 0;
}

const char *img_advisory_title(const ImgAdvisory *advisory)
{
    const char *cve = g_str_has_prefix(advisory->id, "CVE-") ? advisory->id : NULL;
    img_list_each (advisory->aliases, alias) {
        if (!g_str_has_prefix(alias, "CVE-"))
            continue;
        if (cve)
            return advisory->id;
        cve = alias;
    }
    return cve ? cve : advisory->id;
}

gboolean img_advisory_is_malicious(const ImgAdvisory *advisory)
{
    img_list_each (advisory->aliases, alias) {
        if (g_str_has_prefix(alias, "MAL-"))
            return TRUE;
    }
    return g_str_has_prefix(advisory->id, "MAL-");
}

ImgSpan *img_span_new(const char *first, const char *fixed, const char *last, const char *listed)
{
    return img_new(ImgSpan, g_strdup(first), g_strdup(fixed), g_strdup(last), g_strdup(listed));
}

void img_span_free(ImgSpan *span)
{
    g_free(span->first);
    g_free(span->fixed);
    g_free(span->last);
    g_free(span->listed);
    g_free(span);
}

static const char *version_of(const json_t *event)
{
    const char *end =
        img_text_or(img_json_text(event, "fixed"), img_json_text(event, "last_affected"));
    return img_text_or(img_json_text(event, "introduced"), end);
}

/* Of events at one version, a fix ends a stretch before another begins there. */
static int rank_of(const json_t *event)
{
    if (img_json_text(event, "fixed"))
        return 0;
    return img_json_text(event, "introduced") ? 1 : 2;
}

static int compare_events(gconstpointer one, gconstpointer other, gpointer kind)
{
    const json_t *a = *(json_t *const *)one, *b = *(json_t *const *)other;
    gboolean a_is_first = img_json_is(a, "introduced", "0"),
             b_is_first = img_json_is(b, "introduced", "0");
    if (a_is_first || b_is_first)
        return b_is_first - a_is_first;
    int order = img_order_compare(kind, version_of(a), version_of(b));
    return order != 0 ? order : rank_of(a) - rank_of(b);
}

static void add_range(GPtrArray *spans, const json_t *range, const char *kind)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    img_json_each (json_object_get(range, "events"), event) {
        if (version_of(event))
            g_ptr_array_add(events, event);
    }
    g_ptr_array_sort_with_data(events, compare_events, (gpointer)kind);
    const char *first = NULL, *idle_fix = NULL;
    img_foreach (const json_t *, event, events) {
        if (img_json_text(event, "introduced")) {
            gboolean is_empty =
                idle_fix && img_order_compare(kind, idle_fix, version_of(event)) == 0;
            first = first || is_empty ? first : version_of(event);
        } else if (first) {
            g_ptr_array_add(spans, img_span_new(first, img_json_text(event, "fixed"),
                                                img_json_text(event, "last_affected"), NULL));
            first = NULL;
        } else {
            idle_fix = img_json_text(event, "fixed");
        }
    }
    if (first)
        g_ptr_array_add(spans, img_span_new(first, NULL, NULL, NULL));
}

/* To Python, 1.0 is 1.0.0. */
static void append_listed(GString *list, const char *kind, const char *version)
{
    gsize length = strlen(version);
    gboolean is_plain = img_text_is(kind, "pypi") && strspn(version, "0123456789.") == length;
    while (is_plain && length > 2 && strncmp(version + length - 2, ".0", 2) == 0)
        length -= 2;
    g_string_append_c(g_string_append_len(list, version, (gssize)length), ' ');
}

/* A distribution lists hundreds of versions that its ranges have too. Python's are slower to
 * compare than to keep. */
GPtrArray *img_spans_read(const json_t *affected, const char *kind)
{
    GPtrArray *spans = img_array_new(img_span_free);
    img_json_each (json_object_get(affected, "ranges"), range) {
        if (!img_json_is(range, "type", "GIT"))
            add_range(spans, range, kind);
    }
    g_autoptr(GString) list = g_string_new(" ");
    img_json_each (json_object_get(affected, "versions"), listed) {
        const char *version = json_string_value(listed);
        if (version && (img_text_is(kind, "pypi") || !img_spans_hold(spans, kind, version)))
            append_listed(list, kind, version);
    }
    if (list->len > 1)
        g_ptr_array_add(spans, img_span_new(NULL, NULL, NULL, list->str));
    return spans;
}

static gboolean span_holds(const ImgSpan *span, const char *kind, const char *version)
{
    if (span->listed) {
        g_autoptr(GString) word = g_string_new(" ");
        append_listed(word, kind, version);
        return strstr(span->listed, word->str) != NULL;
    }
    if (!img_text_is(span->first, "0") && img_order_compare(kind, version, span->first) < 0)
        return FALSE;
    if (span->fixed)
        return img_order_compare(kind, version, span->fixed) < 0;
    return !span->last || img_order_compare(kind, version, span->last) <= 0;
}

gboolean img_spans_hold(const GPtrArray *spans, const char *kind, const char *version)
{
    const char *plus = img_text_is(kind, "pypi") ? strchr(version, '+') : NULL;
    g_autofree char *public = plus ? g_strndup(version, plus - version) : NULL;
    img_foreach (const ImgSpan *, span, spans) {
        if (span_holds(span, kind, version) ||
            (public && !span->fixed && span_holds(span, kind, public)))
            return TRUE;
    }
    return FALSE;
}

static void add_ban(ImgList *bans, const char *sign, const char *version)
{
    g_autofree char *public = g_strndup(version, strcspn(version, "+"));
    if (img_pep440_is_valid(public) && !img_text_has("\\s", public))
        img_list_addf(bans, "%s%s", sign, public);
}

ImgList *img_span_list_bans(const ImgSpan *span)
{
    ImgList *bans = img_list_new();
    g_autoptr(ImgList) listed = img_list_split(span->listed, " ");
    img_list_each (listed, version)
        add_ban(bans, "!=", version);
    if (span->listed)
        return bans;
    if (!span->fixed && !span->last)
        add_ban(bans, "<", span->first);
    else if (!img_text_is(span->first, "0"))
        add_ban(bans, "!=", span->first);
    else if (span->fixed)
        add_ban(bans, ">=", span->fixed);
    else
        add_ban(bans, ">", span->last);
    return bans;
}

/* "" for a package that is in no module. */
static char *name_stream(const char *version)
{
    g_auto(GStrv) parts = img_text_capture("(?:.*:)?([0-9]+).*\\.module[+_].*", version);
    return g_strdup(parts ? parts[0] : "");
}

gboolean img_span_suits_stream(const ImgSpan *span, const char *version)
{
    if (!span->fixed)
        return TRUE;
    g_autofree char *fixed = name_stream(span->fixed), *installed = name_stream(version);
    return img_text_is(fixed, installed);
}

const char *img_spans_find_fix(const GPtrArray *spans, const char *kind, const char *version)
{
    const char *first = NULL;
    img_foreach (const ImgSpan *, span, spans) {
        if (!span->fixed || img_order_compare(kind, span->fixed, version) <= 0)
            continue;
        if ((!first || img_order_compare(kind, span->fixed, first) < 0) &&
            !img_spans_hold(spans, kind, span->fixed))
            first = span->fixed;
    }
    return first;
}
