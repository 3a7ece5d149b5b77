#include "service/page.h"

#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "service/history.h"

enum { NIGHTS = 21, LOG_TAIL = 256 << 10, SPARK_WIDTH = 84, SPARK_HEIGHT = 18 };

static const char HEAD[] =
    "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport "
    "content='width=device-width'><title>imgd</title><style>"
    "body{font:14px/1.45 "
    "system-ui,sans-serif;margin:2em;color:#1c2430}h1{font-size:1.4em;margin:0}h2{font-size:1.1em}"
    "table{border-collapse:separate;border-spacing:3px}th{font-weight:500;text-align:left;white-"
    "space:nowrap}"
    "thead th{color:#5b6675;font-size:.8em}tbody th{padding-right:1em}td{vertical-align:top}"
    ".cell{display:block;min-width:2.6em;text-align:center;border-radius:4px;text-decoration:none;"
    "color:inherit;padding:2px 6px}"
    ".built,.passed{background:#8fdca6}.unchanged,.skipped{background:#e4efe7}.waiting,.warned,."
    "waived{background:#fbe7a1}"
    ".failed{background:#f5a09a}.host{background:#cdbff0}.legend .cell{display:inline-block}"
    ".trend{white-space:nowrap;padding-left:1em}svg{vertical-align:middle}polyline{fill:none;"
    "stroke:#3567b5;stroke-width:1.5}"
    "pre{background:#f4f6f8;padding:1em;overflow:auto;white-space:pre-wrap}.detail{white-space:pre-"
    "wrap}p{margin:.5em 0}</style>";

/* Every argument is escaped, so text from a build stays text. */
static void G_GNUC_PRINTF(2, 3) add(GString *html, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *escaped = g_markup_vprintf_escaped(format, args);
    va_end(args);
    g_string_append(html, escaped);
}

typedef enum { BUILT, UNCHANGED, WAITING, FAILED, HOST } Look;

static const char *const LOOKS[][3] = {
    {"built", "✓", "built or tested"},        {"unchanged", "·", "unchanged"},
    {"waiting", "◔", "passed without a GPU"}, {"failed", "✗", "the image failed"},
    {"host", "!", "the host failed"},
};

static Look look_of(const json_t *outcome)
{
    if (img_json_int(outcome, "status") != IMG_STATUS_OK)
        return img_json_int(outcome, "status") >= IMG_STATUS_UNAVAILABLE ? HOST : FAILED;
    if (img_json_is(outcome, "action", "none"))
        return UNCHANGED;
    return img_json_is(outcome, "verdict", "passed") ? BUILT : WAITING;
}

static void add_trend(GString *html, const json_t *by_job, const char *member)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    double highest = 0, value = 0;
    img_json_each_member (by_job, job, outcome) {
        double own = json_number_value(json_object_get(outcome, member));
        if (own <= 0)
            continue;
        value = own;
        highest = MAX(highest, value);
        g_array_append_val(values, value);
    }
    add(html, "<td class=trend><svg width=%d height=%d><polyline points='", SPARK_WIDTH,
        SPARK_HEIGHT);
    for (guint i = 0; values->len > 0 && i < MAX(values->len, 2); i++)
        add(html, "%u,%d ", i * SPARK_WIDTH / (MAX(values->len, 2) - 1),
            SPARK_HEIGHT - 1 -
                (int)(g_array_index(values, double, MIN(i, values->len - 1)) / highest *
                      (SPARK_HEIGHT - 2)));
    g_autofree char *last = img_text_is(member, "size") ? g_format_size((guint64)value)
                                                        : img_units_duration((gint64)value);
    add(html, "'/></svg> %s", values->len ? last : "");
}

static void add_summary(GString *html, const json_t *status)
{
    add(html, "<h1>imgd</h1><p>%d running, %d queued.", (int)img_json_int(status, "running"),
        (int)img_json_int(status, "queued"));
    img_json_each (json_object_get(status, "schedules"), schedule)
        add(html, " Next %s: %s.", img_json_text(schedule, "name"),
            img_json_text(schedule, "next"));
    img_json_each_member (json_object_get(status, "troubles"), kind, trouble)
        add(html, "<p class='cell host' style='text-align:left'>%s: %s", kind,
            json_string_value(trouble));
    img_json_each (img_json_get(status, "nightly", "failures"), failure) {
        g_autofree char *images = img_json_join(json_object_get(failure, "images"), ", ");
        add(html, "<p><b>%s</b>: %s", images, img_json_text(failure, "cause"));
    }
    img_json_each (img_json_get(status, "nightly", "warnings"), warning)
        add(html, "<p>Warning: %s", json_string_value(warning));
}

char *img_page_grid(ImgService *service, GError **error)
{
    g_autoptr(json_t) status = img_history_status(service, error);
    if (!status)
        return NULL;
    g_autoptr(json_t) outcomes = img_history_nights(service, NIGHTS, error);
    if (!outcomes)
        return NULL;
    g_autoptr(json_t) nights = json_object(), images = json_object();
    img_json_each (outcomes, outcome) {
        g_autofree char *job = img_json_dump(json_object_get(outcome, "job")),
                        *time = img_clock_iso(img_json_int(outcome, "submitted"));
        img_json_set(nights, job, time);
        json_object_set(img_json_ensure(images, img_json_text(outcome, "name"), json_object), job,
                        outcome);
    }
    GString *html = g_string_new(HEAD);
    add_summary(html, status);
    add(html, "<table><thead><tr><th>%s",
        json_object_size(images) ? "Image" : "No nightly has run yet.");
    img_json_each_member (nights, job, time)
        add(html, "<th title='%s'>%.5s", json_string_value(time),
            json_string_value(time) + strlen("2000-"));
    add(html, "<th class=trend>Duration<th class=trend>Size<tbody>");
    g_autoptr(json_t) names = img_json_keys(images), sorted = img_json_sorted(names, strcmp);
    img_json_each (sorted, each) {
        const char *name = json_string_value(each);
        g_autofree char *path = g_uri_escape_string(name, NULL, FALSE);
        add(html, "<tr><th>%s", name);
        img_json_each_member (nights, job, time) {
            const json_t *outcome = img_json_get(images, name, job);
            const char *const *look = LOOKS[look_of(outcome)];
            add(html, "<td>");
            if (outcome)
                add(html, "<a class='cell %s' href='jobs/%s/%s' title='%s'>%s</a>", look[0], job,
                    path, look[2], look[1]);
        }
        add_trend(html, json_object_get(images, name), "seconds");
        add_trend(html, json_object_get(images, name), "size");
    }
    add(html, "</table><p class=legend>");
    for (gsize i = 0; i < G_N_ELEMENTS(LOOKS); i++)
        add(html, "<span class='cell %s'>%s %s</span> ", LOOKS[i][0], LOOKS[i][1], LOOKS[i][2]);
    return g_string_free(html, FALSE);
}

static void add_log(GString *html, const char *path)
{
    g_autoptr(GMappedFile) file = path ? g_mapped_file_new(path, FALSE, NULL) : NULL;
    gsize size = file ? g_mapped_file_get_length(file) : 0, shown = MIN(size, LOG_TAIL);
    g_autofree char *text =
        size ? g_utf8_make_valid(g_mapped_file_get_contents(file) + size - shown, (gssize)shown)
             : NULL;
    if (text)
        add(html, "<h2>%s</h2><pre id=log>%s</pre>", shown < size ? "The end of the log" : "Log",
            text);
}

static void add_work(GString *html, const json_t *outcome)
{
    add(html, "<table>");
    img_json_each (json_object_get(outcome, "checks"), check)
        add(html, "<tr><th>%s<td><span class='cell %s'>%s</span><td class=detail>%s",
            img_json_text(check, "id"), img_json_text(check, "status"),
            img_json_text(check, "status"), img_json_text(check, "detail"));
    add(html, "</table>");
    add_log(html, img_json_text(outcome, "log"));
}

char *img_page_outcome(ImgService *service, gint64 job, const char *name, GError **error)
{
    g_autoptr(json_t) row =
        img_db_row(service->db, "SELECT detail_json FROM outcomes WHERE job = ?1 AND name = ?2",
                   json_pack("[Io]", (json_int_t)job, img_json_string(name)), NULL);
    const json_t *outcome = json_object_get(row, "detail");
    if (!outcome)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "the history has no such job and image");
    GString *html = g_string_new(HEAD);
    add(html,
        "<p><a href='../..'>All images</a><h1>%s</h1><p>Job %d: %s (%s). Key %s, verdict %s.<p>%s",
        img_json_text(outcome, "name"), (int)job, img_json_text(outcome, "action"),
        img_text_or(img_json_text(outcome, "reason"), "-"),
        img_text_or(img_json_text(outcome, "key"), "-"),
        img_text_or(img_json_text(outcome, "verdict"), "none"),
        img_text_or(img_json_text(outcome, "ref"), ""));
    if (img_json_text(outcome, "error"))
        add(html, "<pre>%s</pre>", img_json_text(outcome, "error"));
    img_json_each (json_object_get(outcome, "members"), member) {
        add(html, "<h2>%s</h2><p>%s (%s). Key %s, verdict %s.", img_json_text(member, "platform"),
            img_json_text(member, "action"), img_text_or(img_json_text(member, "reason"), "-"),
            img_text_or(img_json_text(member, "key"), "-"),
            img_text_or(img_json_text(member, "verdict"), "none"));
        if (img_json_text(member, "engine"))
            add(html, " %s %s.", img_json_flag(member, "emulated") ? "Emulated on" : "Ran on",
                img_json_text(member, "engine"));
        add_work(html, member);
    }
    if (!json_object_get(outcome, "members"))
        add_work(html, outcome);
    return g_string_free(html, FALSE);
}
