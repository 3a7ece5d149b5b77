#include "page/html.h"

#include "core/clock.h"
#include "core/secrets.h"
#include "core/text.h"

enum { LOG_TAIL = 256 << 10, LOG_SEARCHED = 8 << 20, ARGUMENTS_SHOWN = 3 };

__asm__(".pushsection .rodata\n"
        "page_style: .incbin \"" IMG_SOURCE_DIR "/lib/page/page.css\"\n"
        ".byte 0\n"
        ".popsection");
extern const char page_style[] __attribute__((visibility("hidden")));

const ImgLook IMG_STATE_LOOKS[IMG_STATES] = {
    [IMG_STATE_FAILING] = {"failed", "✗", "failing"},
    [IMG_STATE_STOPPED] = {"host", "!", "stopped"},
    [IMG_STATE_HELD] = {"held", "↩", "rolled back"},
    [IMG_STATE_CANDIDATE] = {"waiting", "◔", "candidate"},
    [IMG_STATE_UNPUBLISHED] = {"idle", "○", "unpublished"},
    [IMG_STATE_OK] = {"passed", "✓", "ok"},
};

const ImgLook IMG_EFFECT_LOOKS[IMG_EFFECTS] = {
    [IMG_EFFECT_BUILT] = {"built", "✓", "built or tested"},
    [IMG_EFFECT_UNCHANGED] = {"unchanged", "·", "unchanged"},
    [IMG_EFFECT_CANDIDATE] = {"waiting", "◔", "left a candidate"},
    [IMG_EFFECT_HELD] = {"held", "↩", "held by a rollback"},
    [IMG_EFFECT_FAILED] = {"failed", "✗", "failed"},
    [IMG_EFFECT_STOPPED] = {"host", "!", "stopped by the host"},
    [IMG_EFFECT_CANCELLED] = {"idle", "⊘", "cancelled"},
};

ImgHtml img_html_start(ImgService *service, const ImgApiRequest *request)
{
    g_autoptr(ImgSettings) settings = img_service_settings(service);
    const char *named = settings ? settings->nightly.when.timezone : NULL;
    GTimeZone *zone = g_time_zone_new_identifier(img_text_or(named, "UTC"));
    GString *root = g_string_new(NULL);
    for (const char *c = request->path; *c; c++) {
        if (*c == '/' && c != request->path)
            g_string_append(root, "../");
    }
    g_string_append(root, root->len > 0 ? "" : "./");
    return (ImgHtml){service, request->query, g_string_new(NULL),
                     zone ? zone : g_time_zone_new_utc(), g_string_free(root, FALSE)};
}

void img_html_clear(ImgHtml *html)
{
    g_string_free(html->text, TRUE);
    g_time_zone_unref(html->zone);
    g_free(html->root);
}

/* Escaping has written each control character as a reference. */
void img_html_add(ImgHtml *html, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *escaped = g_markup_vprintf_escaped(format, args);
    va_end(args);
    g_autofree char *plain = NULL;
    if (strstr(escaped, "&#x"))
        plain =
            img_text_remove("&#x1b;(?:\\[[0-9:;?]*[@-~]|\\][^\\n]*?(?:&#x7;|&#x1b;\\\\)|[()][0-~]"
                            "|[0-9=A-Z])|&#x[0-9a-f]+;",
                            escaped);
    g_string_append(html->text, plain ? plain : escaped);
}

static void add_pause_link(ImgHtml *html, gboolean is_paused)
{
    g_autoptr(GString) query = g_string_new(is_paused ? "?" : "?paused&");
    img_map_each (html->query, pair) {
        g_autofree char *value = g_uri_escape_string(pair->text, NULL, FALSE);
        if (img_text_matches("q|state", pair->key))
            g_string_append_printf(query, "%s=%s&", pair->key, value);
    }
    img_html_add(html, " · <a href='%s'>%s refreshing</a>", query->str,
                 is_paused ? "Resume" : "Pause");
}

void img_html_head(ImgHtml *html, const char *title, int refresh)
{
    gboolean is_paused = img_map_get(html->query, "paused") != NULL;
    img_html_add(html,
                 "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport "
                 "content='width=device-width, initial-scale=1'><title>%s · imgd</title>",
                 title);
    if (refresh > 0 && !is_paused)
        img_html_add(html, "<meta http-equiv=refresh content=%d>", refresh);
    g_string_append_printf(html->text, "<style>%s</style>\n", page_style);
    img_html_add(html, "<header><a href='%s'><b>imgd</b>: all images</a><span>", html->root);
    img_html_time(html, img_clock_now());
    img_html_add(html, ", %s", g_time_zone_get_identifier(html->zone));
    if (refresh > 0)
        add_pause_link(html, is_paused);
    img_html_add(html, "</span></header><main>");
}

char *img_html_finish(ImgHtml *html)
{
    return g_strconcat(html->text->str, "</main>\n", NULL);
}

void img_html_time(ImgHtml *html, gint64 time)
{
    if (!time)
        return;
    g_autofree char *year = img_clock_format(time, html->zone, "%Y");
    g_autofree char *this_year = img_clock_format(img_clock_now(), html->zone, "%Y");
    g_autofree char *exact = img_clock_iso(time);
    g_autofree char *text = img_clock_format(
        time, html->zone, img_text_is(year, this_year) ? "%-d %b %H:%M" : "%-d %b %Y %H:%M");
    img_html_add(html, "<time datetime='%s'>%s</time>", exact, text);
}

/* A night counts every image that it came to. */
static gboolean never_began(const ImgJob *job)
{
    const ImgJobSummary *summary = &job->summary;
    return job->verb == IMG_VERB_NIGHTLY &&
           summary->built + summary->tested + summary->unchanged + summary->failed == 0;
}

ImgLook img_html_job_look(const ImgJob *job)
{
    static const ImgLook looks[] = {[IMG_JOB_QUEUED] = {"idle", "…", "queued"},
                                    [IMG_JOB_RUNNING] = {"running", "▸", "running"},
                                    [IMG_JOB_DONE] = {"passed", "✓", "passed"}};
    if (job->state < G_N_ELEMENTS(looks))
        return looks[job->state];
    if (job->state == IMG_JOB_CANCELLED)
        return IMG_EFFECT_LOOKS[IMG_EFFECT_CANCELLED];
    ImgLook look = IMG_EFFECT_LOOKS[job->status == IMG_STATUS_UNAVAILABLE ? IMG_EFFECT_STOPPED
                                                                          : IMG_EFFECT_FAILED];
    if (never_began(job))
        look.words = "could not start";
    return look;
}

void img_html_badge(ImgHtml *html, ImgLook look)
{
    img_html_add(html, "<span class='badge %s'><span aria-hidden=true>%s </span>%s</span>",
                 look.style, look.sign, look.words);
}

void img_html_image_link(ImgHtml *html, const char *name, gint64 job)
{
    g_autofree char *path = g_uri_escape_string(name, NULL, FALSE);
    if (job)
        img_html_add(html, "<a href='%sjobs/%" G_GINT64_FORMAT "/%s'>%s</a>", html->root, job, path,
                     name);
    else
        img_html_add(html, "<a href='%simages/%s'>%s</a>", html->root, path, name);
}

void img_html_job_link(ImgHtml *html, const ImgJob *job)
{
    const ImgList *arguments = job->command->arguments;
    g_autoptr(ImgList) words = img_list_of(IMG_VERBS[job->verb].name);
    img_list_add(words, job->command->push ? "--push" : NULL);
    img_list_add(words, job->command->all ? "--all" : NULL);
    for (gsize i = 0; i < ARGUMENTS_SHOWN; i++)
        img_list_add(words, img_at(arguments, i));
    if (arguments->len > ARGUMENTS_SHOWN)
        img_list_addf(words, "and %u more", arguments->len - ARGUMENTS_SHOWN);
    g_autofree char *line = img_list_join(words, " "), *shown = img_secrets_hide(line);
    img_html_add(html, "<a href='%sjobs/%d'>%s (job %d)</a>", html->root, (int)job->id, shown,
                 (int)job->id);
}

void img_html_job_result(ImgHtml *html, const ImgJob *job)
{
    const ImgJobSummary *summary = &job->summary;
    const ImgJobFailure *failure = img_at(summary->failures, 0);
    const char *cause = img_text_or(summary->error, failure ? failure->cause : NULL);
    if (job->state == IMG_JOB_CANCELLED)
        return;
    if (summary->has_counts && !never_began(job)) {
        img_html_add(html, "%d built, %d tested, %d unchanged, %d failed", summary->built,
                     summary->tested, summary->unchanged, summary->failed);
        if (summary->failed > 0 || !cause)
            return;
        img_html_add(html, "; ");
    }
    g_autofree char *line = cause ? img_text_first_line(cause) : NULL;
    img_html_add(html, "%s", img_text_or(line, ""));
}

void img_html_failure(ImgHtml *html, const char *error, const char *reproduce)
{
    img_html_add(html, "<pre class=error>%s</pre>", error);
    if (reproduce)
        img_html_add(html, "<p>Reproduce: <code class=copy>%s</code>", reproduce);
}

/* A platform's lines have its name after the image's. */
static char *choose_lines(const char *text, const char *subject)
{
    g_autoptr(ImgList) lines = img_list_split(text, "\n"), chosen = img_list_new();
    img_list_each (lines, line) {
        if (g_str_has_prefix(line, subject) && strspn(line + strlen(subject), ": ") > 0)
            img_list_add(chosen, line);
    }
    return img_list_to_lines(chosen);
}

/* The box is laid out from its end, so that it opens there with no script. */
void img_html_log(ImgHtml *html, const char *path, const char *subject)
{
    g_autoptr(GMappedFile) file = path ? g_mapped_file_new(path, FALSE, NULL) : NULL;
    gsize size = file ? g_mapped_file_get_length(file) : 0;
    gsize taken = MIN(size, subject ? LOG_SEARCHED : LOG_TAIL);
    if (size == 0)
        return;
    g_autofree char *tail =
        g_utf8_make_valid(g_mapped_file_get_contents(file) + size - taken, (gssize)taken);
    g_autofree char *chosen = subject ? choose_lines(tail, subject) : g_steal_pointer(&tail);
    gsize length = strlen(chosen), skipped = length - MIN(length, LOG_TAIL);
    /* A progress bar writes over its line. */
    g_autofree char *valid = g_utf8_make_valid(chosen + skipped, -1);
    g_autofree char *text = img_text_remove("(?m)^[^\\n]*\\r(?=[^\\r\\n])", valid);
    img_html_add(html,
                 "<h2>%s</h2><div class=log tabindex=0 role=region aria-label=Log><pre "
                 "id=log>%s</pre></div>",
                 taken < size || skipped > 0 ? "The end of the log" : "Log", text);
}
