/* The first of the status pages. */
#include "page/views.h"

#include "core/clock.h"
#include "core/text.h"
#include "page/machines.h"
#include "page/syncs.h"
#include "service/schedule.h"
#include "service/status.h"
#include "service/syncs.h"

enum { NIGHTS = 21, NAMES_SHOWN = 4, NOTES_SHOWN = 6, BUSY_REFRESH_S = 30, IDLE_REFRESH_S = 300 };

typedef struct {
    ImgHtml *html;
    const ImgDaemonStatus *status;
    const ImgPresent *present;
    const GPtrArray *nights;
    guint counts[IMG_STATES];
} Overview;

static gboolean has_failed(const ImgJob *job)
{
    return job && job->state == IMG_JOB_FAILED;
}

/* Whether a failed job says anything that the state of its images does not. */
static gboolean is_news(const Overview *overview, const ImgJob *job)
{
    if (!has_failed(job) || job->summary.failures->len == 0)
        return has_failed(job);
    img_foreach (const ImgJobFailure *, failure, job->summary.failures) {
        const char *subject = img_at(failure->subjects, 0);
        gboolean is_image = FALSE;
        img_foreach (const ImgImageNow *, image, overview->present->images)
            is_image |= img_text_is(image->name, subject);
        if (!is_image)
            return TRUE;
    }
    return FALSE;
}

/* Those that failed of @night, which may be NULL, the last job of each sync's schedule, and the
 * jobs by hand of the last day or since that night. The array borrows them. */
static GPtrArray *list_failed_jobs(const Overview *overview, ImgJob *night)
{
    GPtrArray *jobs = g_ptr_array_new();
    if (is_news(overview, night))
        g_ptr_array_add(jobs, night);
    img_foreach (const ImgSchedule *, schedule, overview->status->schedules) {
        if (schedule->sync_job && has_failed(schedule->last))
            g_ptr_array_add(jobs, schedule->last);
    }
    img_foreach (ImgJob *, job, overview->status->by_hand) {
        gint64 age = img_clock_now() - job->finished;
        gboolean is_recent = age < G_TIME_SPAN_DAY || !night || job->id > night->id;
        if (is_recent && is_news(overview, job))
            g_ptr_array_add(jobs, job);
    }
    return jobs;
}

static char *sum_up(const Overview *overview, const GPtrArray *failed_jobs)
{
    guint total = overview->present->images->len;
    g_autoptr(ImgList) parts = img_list_new();
    for (ImgImageState state = 0; state < IMG_STATE_OK; state++) {
        if (overview->counts[state] > 0)
            img_list_addf(parts, "%u %s", overview->counts[state], IMG_STATE_LOOKS[state].words);
    }
    g_autofree char *joined = img_list_join(parts, ", ");
    GString *text = g_string_new(NULL);
    if (parts->len > 0)
        g_string_printf(text, "%s of %u image%s", joined, total, total == 1 ? "" : "s");
    else
        g_string_printf(text, "%u image%s ok", total, total == 1 ? "" : "s");
    if (failed_jobs->len > 0)
        g_string_append_printf(text, "; %u job%s failed", failed_jobs->len,
                               failed_jobs->len == 1 ? "" : "s");
    if (img_map_size(overview->status->troubles) > 0 || overview->present->unknown)
        g_string_append(text, "; imgd has trouble");
    return g_string_free(text, FALSE);
}

static void add_job_line(ImgHtml *html, const ImgJob *job)
{
    img_html_badge(html, img_html_job_look(job));
    img_html_add(html, " ");
    img_html_job_link(html, job);
    img_html_add(html, ", ");
    img_html_time(html, job->finished ? job->finished : job->submitted);
    img_html_add(html, ". ");
    img_html_job_result(html, job);
}

static void add_last_night(const Overview *overview)
{
    ImgHtml *html = overview->html;
    const ImgDaemonStatus *status = overview->status;
    img_html_add(html, "<p id=night>");
    if (status->nightly) {
        img_html_add(html, "Last night: ");
        add_job_line(html, status->nightly);
    } else {
        img_html_add(html, "No nightly has run yet.");
    }
    img_foreach (const ImgJob *, job, status->active) {
        img_html_add(html, "<p class=active>");
        add_job_line(html, job);
    }
    gint64 hidden = status->running + status->queued - (gint64)img_count(status->active);
    if (hidden > 0)
        img_html_add(html, "<p>%d more are queued.", (int)hidden);
}

/* A note is a list item, of which all but the first few are folded away. */
static void start_note(ImgHtml *html, guint *count)
{
    if (*count == 0)
        img_html_add(html, "<h2>Needs attention</h2><ul class=notes>");
    if (*count == NOTES_SHOWN)
        img_html_add(html, "</ul><details><summary>More</summary><ul class=notes>");
    ++*count;
    img_html_add(html, "<li>");
}

static void add_names(ImgHtml *html, const GPtrArray *images)
{
    img_foreach (const ImgImageNow *, image, images) {
        if (image_index == NAMES_SHOWN)
            break;
        img_html_add(html, "%s", image_index > 0 ? ", " : " ");
        img_html_image_link(html, image->name, 0);
    }
    const ImgImageNow *first = images->pdata[0];
    if (images->len > NAMES_SHOWN)
        img_html_add(html, " and <a href='?state=%s#images'>%u more</a>",
                     IMG_IMAGE_STATES[first->state], images->len - NAMES_SHOWN);
}

static void add_image_notes(const Overview *overview, ImgImageState state, guint *count)
{
    ImgHtml *html = overview->html;
    g_autoptr(ImgMap) by_cause = img_map_new_of(img_array_free);
    img_foreach (ImgImageNow *, image, overview->present->images) {
        if (image->state != state)
            continue;
        const char *whole = img_text_or(image->error, "Consumers are given an earlier build.");
        g_autofree char *cause = img_text_first_line(whole);
        g_ptr_array_add(img_map_array(by_cause, cause), image);
    }
    img_map_each (by_cause, group) {
        const ImgImageNow *first = img_at(group->item, 0);
        start_note(html, count);
        img_html_badge(html, IMG_STATE_LOOKS[state]);
        add_names(html, group->item);
        img_html_add(html, "%s", first->since ? " since " : "");
        img_html_time(html, first->since);
        img_html_add(html, "<br>%s", group->key);
    }
}

/* A warning that names a build which was held before the night is left out. The image's state says
 * so, for as long as it is true. */
static void add_warnings(ImgHtml *html, const ImgJob *night, guint *count)
{
    if (night->summary.warnings->len == 0)
        return;
    g_autoptr(ImgList) held = img_db_texts(html->service->db,
                                           "SELECT json_extract(detail_json, '$.held') FROM "
                                           "outcomes WHERE job = ?1 AND action != 'build'",
                                           json_pack("[I]", (json_int_t)night->id));
    img_list_each (night->summary.warnings, warning) {
        gboolean names_held = FALSE;
        img_list_each (held, build)
            names_held |= strstr(warning, build) != NULL;
        if (names_held)
            continue;
        start_note(html, count);
        img_html_badge(html, (ImgLook){"warned", "△", "warning"});
        img_html_add(html, " %s", warning);
    }
}

static void add_attention(const Overview *overview, const GPtrArray *failed_jobs)
{
    ImgHtml *html = overview->html;
    guint count = 0;
    img_html_add(html, "<section id=attention>");
    img_map_each (overview->status->troubles, trouble) {
        g_autofree char *message = g_utf8_make_valid(trouble->text, -1);
        start_note(html, &count);
        img_html_badge(html, (ImgLook){"host", "!", trouble->key});
        img_html_add(html, " %s", message);
    }
    if (overview->present->unknown) {
        start_note(html, &count);
        img_html_badge(html, (ImgLook){"host", "!", "registry"});
        img_html_add(html,
                     " It cannot be asked, so images are shown as their last jobs left them: %s",
                     overview->present->unknown);
    }
    img_foreach (const ImgJob *, job, failed_jobs) {
        start_note(html, &count);
        add_job_line(html, job);
    }
    for (ImgImageState state = 0; state <= IMG_STATE_HELD; state++)
        add_image_notes(overview, state, &count);
    if (overview->status->nightly)
        add_warnings(html, overview->status->nightly, &count);
    img_list_each (overview->status->nightly ? overview->status->nightly->summary.news : NULL,
                   news) {
        start_note(html, &count);
        img_html_badge(html, (ImgLook){"waiting", "↑", "news"});
        img_html_add(html, " %s", news);
    }
    if (count > 0)
        img_html_add(html, "</ul>");
    if (count > NOTES_SHOWN)
        img_html_add(html, "</details>");
    img_html_add(html, "</section>");
}

static void add_filters(const Overview *overview)
{
    ImgHtml *html = overview->html;
    const char *chosen = img_map_get(html->query, "state");
    g_autofree char *words = g_utf8_make_valid(img_text_or(img_map_get(html->query, "q"), ""), -1);
    img_html_add(html,
                 "<h2 id=images>Images</h2><form role=search action='#images'><input name=q "
                 "type=search value='%s' aria-label='Words in the name' placeholder='Words in the "
                 "name, such as cuda12 py3.11'><button>Find</button><nav aria-label=States><a "
                 "class='badge idle' href='./#images'>all %u</a>",
                 words, overview->present->images->len);
    for (ImgImageState state = 0; state < IMG_STATES; state++) {
        if (overview->counts[state] > 0)
            img_html_add(html, "<a class='badge %s' href='?state=%s#images'%s>%s %u</a>",
                         IMG_STATE_LOOKS[state].style, IMG_IMAGE_STATES[state],
                         img_text_is(chosen, IMG_IMAGE_STATES[state]) ? " aria-current=true" : "",
                         IMG_STATE_LOOKS[state].words, overview->counts[state]);
    }
    img_html_add(html, "</nav></form>");
}

static gboolean is_chosen(const ImgHtml *html, const ImgImageNow *image)
{
    const char *state = img_text_or(img_map_get(html->query, "state"), NULL);
    g_autofree char *wanted = g_ascii_strdown(img_text_or(img_map_get(html->query, "q"), ""), -1);
    g_autoptr(ImgList) words = img_list_split(wanted, " \t*");
    img_list_each (words, word) {
        if (!strstr(image->name, word))
            return FALSE;
    }
    return !state || img_text_is(state, IMG_IMAGE_STATES[image->state]);
}

/* The images that the reader asks for, the most urgent first. The array borrows them. */
static GPtrArray *choose_images(const Overview *overview)
{
    GPtrArray *images = g_ptr_array_new();
    for (ImgImageState state = 0; state < IMG_STATES; state++) {
        img_foreach (ImgImageNow *, image, overview->present->images) {
            if (image->state == state && is_chosen(overview->html, image))
                g_ptr_array_add(images, image);
        }
    }
    return images;
}

static void add_night_headings(const Overview *overview, ImgList *dates)
{
    ImgHtml *html = overview->html;
    img_foreach (const ImgNightRecord *, night, overview->nights) {
        char *date = img_clock_format(night->time, html->zone, "%-d %b");
        ImgLook look = img_html_job_look(night->job);
        g_auto(GStrv) parts = g_strsplit(date, " ", 2);
        img_html_add(html,
                     "<th scope=col class=night><small>%s</small>%s<a class=%s href='jobs/%d' "
                     "aria-label='The night of %s: %s' title='%s'>%s</a>",
                     parts[1], parts[0], look.style, (int)night->job->id, date, look.words,
                     look.words, look.sign);
        g_ptr_array_add(dates, date);
    }
}

/* The cells are no tab stops, or there would be thousands. The image's page has the same links. */
static void add_row(const Overview *overview, const ImgImageNow *image, const ImgList *dates)
{
    ImgHtml *html = overview->html;
    g_autofree char *path = g_uri_escape_string(image->name, NULL, FALSE);
    img_html_add(html, "\n<tr><td>");
    img_html_badge(html, IMG_STATE_LOOKS[image->state]);
    img_html_add(html, "<th scope=row>");
    img_html_image_link(html, image->name, 0);
    img_html_add(html, "<td class=faint>");
    img_html_time(html, image->promoted_at);
    img_foreach (const ImgNightRecord *, night, overview->nights) {
        const ImgCell *cell = img_map_find(night->cells, image->name);
        img_html_add(html, "<td>");
        if (!cell)
            continue;
        const ImgLook *look = &IMG_EFFECT_LOOKS[cell->effect];
        img_html_add(html,
                     "<a class='cell %s' href='jobs/%d/%s' tabindex=-1 aria-label='%s: %s'>%s</a>",
                     look->style, (int)cell->job, path, (const char *)dates->pdata[night_index],
                     look->words, look->sign);
    }
}

static void add_grid(const Overview *overview, const GPtrArray *images)
{
    ImgHtml *html = overview->html;
    g_autoptr(ImgList) dates = img_list_new();
    img_html_add(html, "<table class=grid><thead><tr><th scope=col>Now<th scope=col>Image<th "
                       "scope=col>Promoted");
    add_night_headings(overview, dates);
    img_html_add(html, "<tbody>");
    img_foreach (const ImgImageNow *, image, images)
        add_row(overview, image, dates);
    img_html_add(html, "</table><p>%s<p class=legend>Nights, newest first: ",
                 images->len == 0 ? "No image matches." : "");
    for (ImgEffect effect = 0; effect < IMG_EFFECTS; effect++) {
        img_html_badge(html, IMG_EFFECT_LOOKS[effect]);
        img_html_add(html, " ");
    }
}

static void add_jobs(const Overview *overview)
{
    ImgHtml *html = overview->html;
    const GPtrArray *by_hand = overview->status->by_hand;
    const ImgSchedule *first = img_at(overview->status->schedules, 0);
    const ImgSchedule *nightly = first && !first->sync_job ? first : NULL;
    if (!nightly && img_count(by_hand) == 0)
        return;
    gboolean is_open = FALSE;
    img_foreach (const ImgJob *, job, by_hand)
        is_open |= has_failed(job);
    img_html_add(html,
                 "<details id=jobs%s><summary>The nightly's schedule, and jobs by "
                 "hand</summary><ul class=notes>",
                 is_open ? " open" : "");
    if (nightly) {
        img_html_add(html, "<li><b>%s</b>, next at ", nightly->name);
        img_html_time(html, nightly->next);
        img_html_add(html, ": ");
        if (nightly->last)
            add_job_line(html, nightly->last);
        else
            img_html_add(html, "it has not run yet.");
    }
    img_foreach (const ImgJob *, job, by_hand) {
        img_html_add(html, "<li><b>By hand</b>: ");
        add_job_line(html, job);
    }
    img_html_add(html, "</ul></details>");
}

gboolean img_view_overview(ImgHtml *html, ImgPages *pages, GError **error)
{
    g_auto(ImgDaemonStatus) status = {0};
    if (!img_status_find(html->service, &status, error))
        return FALSE;
    g_autoptr(ImgPresent) present = img_present_recall(html->service, &pages->cache, 0, error);
    if (!present)
        return FALSE;
    g_autoptr(GPtrArray) nights = img_nights_list(html->service, html->zone, NIGHTS, error);
    if (!nights)
        return FALSE;
    g_autoptr(GPtrArray) syncs =
        img_syncs_find(html->service->db, status.settings, present->settings, error);
    if (!syncs)
        return FALSE;

    /* A cancelled nightly puts nothing right. */
    g_autoptr(ImgJob) night = img_job_first(
        html->service->db,
        IMG_JOBS "WHERE verb = 'nightly' AND state IN ('done', 'failed') ORDER BY id DESC LIMIT 1",
        NULL, NULL);
    Overview overview = {html, &status, present, .nights = nights};
    img_foreach (const ImgImageNow *, image, present->images)
        overview.counts[image->state]++;
    g_autoptr(GPtrArray) failed_jobs = list_failed_jobs(&overview, night);
    g_autofree char *summary = sum_up(&overview, failed_jobs);
    gboolean is_busy = img_count(status.active) > 0;
    img_html_head(html, summary, is_busy ? BUSY_REFRESH_S : IDLE_REFRESH_S);
    img_html_add(html, "<h1>%s</h1>", summary);
    add_last_night(&overview);
    add_jobs(&overview);
    add_attention(&overview, failed_jobs);
    img_html_syncs(html, syncs, status.schedules);
    add_filters(&overview);
    g_autoptr(GPtrArray) chosen = choose_images(&overview);
    if (img_html_machine_table(html, chosen, present->settings->fleet))
        img_html_add(html, "<h3>Night by night</h3>");
    add_grid(&overview, chosen);
    return TRUE;
}
