/* The status page of one image. */
#include "page/views.h"

#include "commands/result.h"
#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "service/history.h"
#include "service/why.h"

enum { REFRESH_S = 3, JOBS_SHOWN = 30, SPARK_WIDTH = 84, SPARK_HEIGHT = 18 };

static void add_consumers(ImgHtml *html, const ImgImageNow *image, const char *unknown)
{
    img_html_add(html, "<section class=card id=consumers><h2>For consumers</h2>");
    if (unknown)
        img_html_add(html, "<p>The registry cannot be asked, so this is what the last job saw: %s",
                     unknown);
    if (!image->ref) {
        img_html_add(html, "<p>%s</section>",
                     unknown ? "" : "Nothing has been promoted: there is no image to pull.");
        return;
    }
    if (image->flaw)
        img_html_add(html, "<p><span class='badge failed'>Take care</span> %s.", image->flaw);
    if (image->awaits_gpu)
        img_html_add(html, "<p><span class='badge candidate'>Awaits a GPU</span> It has not passed "
                           "the present checks on one.");
    img_html_add(html, "<dl>");
    if (image->tag)
        img_html_add(html, "<dt>Pull<dd><code class=copy>docker pull %s</code>", image->tag);
    img_html_add(html, "<dt>That is now<dd><code class=copy>%s</code><dt>%s<dd>", image->ref,
                 image->by_rollback ? "Rolled back to" : "Promoted");
    img_html_time(html, image->promoted_at);
    img_html_add(html, "%s", image->promoted_at ? "" : "not known");
    img_html_add(html, "</dl></section>");
}

static void add_now(ImgHtml *html, const ImgImageNow *image, const char *unknown)
{
    static const char *const meanings[IMG_STATES] = {
        [IMG_STATE_FAILING] = "",
        [IMG_STATE_STOPPED] = "The host stopped its newest job, which says nothing of the image.",
        [IMG_STATE_HELD] = "A rollback holds its newest build, so consumers get an earlier one.",
        [IMG_STATE_CANDIDATE] = "Its newest build has not passed everything yet.",
        [IMG_STATE_UNPUBLISHED] = "",
        [IMG_STATE_OK] = ""};
    img_html_add(html, "<p id=now>Now: ");
    img_html_badge(html, IMG_STATE_LOOKS[image->state]);
    img_html_add(html, "%s", image->since ? " since " : "");
    img_html_time(html, image->since);
    img_html_add(html, "%s %s", image->since ? "." : "", meanings[image->state]);
    add_consumers(html, image, unknown);
    if (image->held)
        img_html_add(html,
                     "<section class='card unfit' id=held><h2>Rolled back: not for consumers</h2>"
                     "<p>The build %s</section>",
                     image->held);
    if (image->candidate)
        img_html_add(html,
                     "<section class='card unfit' id=candidate><h2>Candidate: not for "
                     "consumers</h2><p>It is promoted once it has passed on a GPU, and on every "
                     "platform.<p><code>%s</code></section>",
                     image->candidate);
}

static gboolean is_notable(const ImgPackage *package)
{
    return img_text_is(package->kind, IMG_KIND_SYSTEM) ||
           img_text_is(package->kind, IMG_KIND_NVIDIA) ||
           img_text_matches("python|torch|pytorch|jax|tensorflow|cupy.*|triton", package->name);
}

static void add_contents(ImgHtml *html, const char *heading, const GPtrArray *packages)
{
    if (!packages)
        return;
    g_autoptr(ImgMap) kinds = img_map_new_of(img_array_free);
    g_autoptr(ImgList) notable = img_list_new();
    img_foreach (const ImgPackage *, package, packages) {
        g_autofree char *line = g_strjoin(" ", package->name, package->version, NULL);
        g_autofree char *kind = g_strjoin(" for ", package->kind, package->platform, NULL);
        if (is_notable(package))
            img_list_add_once(notable, line);
        if (!img_text_matches(IMG_KIND_SYSTEM "|" IMG_KIND_NVIDIA, package->kind))
            img_list_add(img_map_list(kinds, kind), line);
    }
    g_autofree char *summary = img_list_join(notable, ", ");
    img_html_add(html, "<section class=contents><h2>%s</h2><p>%s", heading, summary);
    img_map_each (kinds, kind) {
        img_html_add(html, "<details><summary>%s: %zu packages</summary><ul class=packages>",
                     kind->key, img_count(kind->item));
        img_list_each (kind->item, line)
            img_html_add(html, "<li>%s", line);
        img_html_add(html, "</ul></details>");
    }
    img_html_add(html, "</section>");
}

static void add_package_changes(ImgHtml *html, const json_t *packages)
{
    img_html_add(html, "<dt>Packages<dd>");
    if (json_array_size(packages) == 0)
        img_html_add(html, "%s",
                     json_is_array(packages) ? "the same"
                                             : "not known, since there was no image to look into");
    img_json_each (packages, change)
        img_html_add(html, "<div>%s (%s): %s → %s</div>", img_json_text(change, "name"),
                     img_json_text(change, "kind"),
                     img_text_or(img_json_text(change, "before"), "absent"),
                     img_text_or(img_json_text(change, "after"), "absent"));
}

static void add_changes(ImgHtml *html, const json_t *why)
{
    const json_t *changes = json_object_get(why, "changes");
    const json_t *base = json_object_get(changes, "base");
    if (!json_is_object(changes)) {
        img_html_add(html, "<p>It has no earlier pass to compare with.");
        return;
    }
    img_html_add(html, "<h3>Since its last pass, at ");
    img_html_time(html, img_clock_parse(img_json_text(why, "last_pass", "time")));
    img_html_add(html, "</h3><dl id=changes><dt>Base<dd>");
    if (img_json_text(base, "before", "digest"))
        img_html_add(html, "%s at %.19s, now %s at %.19s", img_json_text(base, "before", "ref"),
                     img_json_text(base, "before", "digest"), img_json_text(base, "after", "ref"),
                     img_json_text(base, "after", "digest"));
    else
        img_html_add(html, "the same");
    img_html_add(html, "<dt>Recipe<dd>%s",
                 img_text_or(img_json_text(changes, "recipe"), "the same"));
    img_json_each (json_object_get(changes, "commits"), commit)
        img_html_add(html, "<dt>Commit<dd><code>%.12s</code> %s (%s)",
                     img_json_text(commit, "commit"),
                     img_text_or(img_json_text(commit, "summary"), ""),
                     img_text_or(img_json_text(commit, "author"), ""));
    add_package_changes(html, json_object_get(changes, "packages"));
    img_html_add(html, "</dl>");
}

static void add_work(ImgHtml *html, const json_t *outcome)
{
    img_html_add(html, "<p>Action: %s (%s). Key %s, verdict %s.", img_json_text(outcome, "action"),
                 img_text_or(img_json_text(outcome, "reason"), "-"),
                 img_text_or(img_json_text(outcome, "key"), "-"),
                 img_text_or(img_json_text(outcome, "verdict"), "none"));
    if (img_json_text(outcome, "engine"))
        img_html_add(html, " %s %s.", img_json_flag(outcome, "emulated") ? "Emulated on" : "Ran on",
                     img_json_text(outcome, "engine"));
    if (img_json_text(outcome, "gpu", "name"))
        img_html_add(html, " GPU: %s.", img_json_text(outcome, "gpu", "name"));
    if (json_object_get(outcome, "members"))
        return;
    img_html_add(html, "<table class=checks><tbody>");
    img_json_each (json_object_get(outcome, "checks"), check)
        img_html_add(html,
                     "<tr><th scope=row>%s<td><span class='badge %s'>%s</span><td class=detail>%s",
                     img_json_text(check, "id"), img_json_text(check, "status"),
                     img_json_text(check, "status"), img_json_text(check, "detail"));
    img_html_add(html, "</table>");
    img_html_log(html, img_json_text(outcome, "log"), NULL);
}

/* Only the card above offers a reference to consumers. */
static void add_build(ImgHtml *html, const ImgImageNow *image, const json_t *outcome)
{
    const char *build = img_json_text(outcome, "build"), *role = "consumers are not given it";
    if (img_json_is(outcome, "digest", image->digest))
        role = "this is what consumers are given";
    else if (img_text_is(build, image->held))
        role = "a rollback holds it";
    else if (img_json_is(outcome, "ref", image->candidate))
        role = "it is the candidate";
    if (build)
        img_html_add(html, "<p id=build>The build %s: %s.", build, role);
}

static void add_outcome(ImgHtml *html, const ImgImageNow *image, const json_t *job,
                        const json_t *why)
{
    const json_t *outcome = json_object_get(why, "outcome");
    gint64 status = img_json_int(outcome, "status");
    img_html_add(html, "<h2>In ");
    img_html_job_link(html, job);
    img_html_add(html, ", ");
    img_html_time(html, img_clock_parse(img_json_text(job, "finished")));
    img_html_add(html, "</h2>");
    if (status == IMG_STATUS_CANCELLED) {
        img_html_add(html, "<p>The job was cancelled before this image was done.");
    } else if (status != IMG_STATUS_OK) {
        img_html_failure(html, img_text_or(img_json_text(outcome, "error"), "it failed"),
                         img_json_text(outcome, "reproduce"));
        add_changes(html, why);
    }
    add_build(html, image, outcome);
    add_work(html, outcome);
    img_json_each (json_object_get(outcome, "members"), member) {
        img_html_add(html, "<h2>%s</h2>", img_json_text(member, "platform"));
        add_work(html, member);
    }
}

/* @rows are newest first. */
static void add_trend(ImgHtml *html, const json_t *rows, const char *member)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    double highest = 0;
    img_json_each (rows, row) {
        double value = json_number_value(json_object_get(row, member));
        highest = MAX(highest, value);
        if (value > 0)
            g_array_prepend_val(values, value);
    }
    if (values->len < 2)
        return;
    img_html_add(html, " <svg width=%d height=%d aria-hidden=true><polyline points='", SPARK_WIDTH,
                 SPARK_HEIGHT);
    for (guint i = 0; i < values->len; i++) {
        double share = g_array_index(values, double, i) / highest;
        img_html_add(html, "%u,%d ", i * SPARK_WIDTH / (values->len - 1),
                     SPARK_HEIGHT - 1 - (int)(share * (SPARK_HEIGHT - 2)));
    }
    img_html_add(html, "'/></svg>");
}

static void add_history(ImgHtml *html, const char *name)
{
    g_autoptr(json_t) rows = img_db_rows(
        html->service->db,
        "SELECT job, verb, submitted, seconds, size, " IMG_DEED_COLUMNS
        ", iif(outcomes.status, json_extract(detail_json, '$.error'), NULL) AS error"
        " FROM outcomes JOIN jobs ON job = id WHERE name = ?1 ORDER BY job DESC LIMIT ?2",
        json_pack("[si]", name, JOBS_SHOWN), NULL);
    if (json_array_size(rows) == 0)
        return;
    g_autofree char *path = g_uri_escape_string(name, NULL, FALSE);
    img_html_add(
        html,
        "<h2>History</h2><table class=jobs id=history><thead><tr><th>Job<th>Result<th>Duration");
    add_trend(html, rows, "seconds");
    img_html_add(html, "<th>Size");
    add_trend(html, rows, "size");
    img_html_add(html, "<td><tbody>");
    img_json_each (rows, row) {
        double seconds = json_number_value(json_object_get(row, "seconds"));
        g_autofree char *duration = img_units_duration((gint64)seconds);
        g_autofree char *size = img_units_size(img_json_int(row, "size"));
        const char *error = img_text_or(img_json_text(row, "error"), "");
        g_autofree char *cause = img_text_first_line(error);
        img_html_add(html, "<tr><th scope=row><a href='%sjobs/%d/%s'>", html->root,
                     (int)img_json_int(row, "job"), path);
        img_html_time(html, img_json_int(row, "submitted"));
        img_html_add(html, " %s</a><td>", img_json_text(row, "verb"));
        img_html_badge(html, IMG_DEED_LOOKS[img_deed_read(row)]);
        img_html_add(html, "<td>%s<td>%s<td>%s", seconds > 0 ? duration : "",
                     img_json_int(row, "size") > 0 ? size : "", cause);
    }
    img_html_add(html, "</table>");
}

/* What a job listed of the image with this @digest; NULL if none did. */
static GPtrArray *recall_packages(ImgService *service, const char *name, const char *digest)
{
    g_autoptr(json_t) row = img_db_row(
        service->db,
        "SELECT packages_json FROM outcomes WHERE name = ?1 AND packages_json IS NOT NULL"
        " AND json_extract(detail_json, '$.digest') = ?2 ORDER BY job DESC LIMIT 1",
        json_pack("[ss?]", name, digest), NULL);
    return row ? img_result_read_packages(json_object_get(row, "packages")) : NULL;
}

static void add_all_contents(ImgHtml *html, const ImgImageNow *image, const json_t *outcome)
{
    g_autoptr(GPtrArray) recalled =
        image->packages ? NULL : recall_packages(html->service, image->name, image->digest);
    add_contents(html, "What consumers get", image->packages ? image->packages : recalled);
    const char *digest = img_json_text(outcome, "digest");
    if (!digest || img_text_is(digest, image->digest))
        return;
    g_autoptr(GPtrArray) own = recall_packages(html->service, image->name, digest);
    add_contents(html, "What this job's build holds", own);
}

static void add_running(ImgHtml *html, const char *name, const json_t *job)
{
    ImgLook look = img_html_job_look(job);
    int id = (int)img_json_int(job, "id");
    g_autofree char *title = g_strdup_printf("%s in job %d: %s", name, id, look.words);
    img_html_head(html, title, REFRESH_S);
    img_html_add(html, "<h1>%s</h1><p>", name);
    img_html_badge(html, look);
    img_html_add(html, " ");
    img_html_job_link(html, job);
    g_autofree char *log = img_service_path(html->service, "logs/%d/log", id);
    img_html_log(html, log, name);
}

gboolean img_view_image(ImgHtml *html, const char *written, gint64 asked, GError **error)
{
    ImgService *service = html->service;
    g_autofree char *folded = img_catalog_fold(written), *name = g_utf8_make_valid(folded, -1);
    g_autoptr(json_t) job = asked ? img_history_job(service, asked, error) : NULL;
    if (asked && !job)
        return FALSE;
    if (job && !img_json_text(job, "finished")) {
        add_running(html, name, job);
        return TRUE;
    }
    g_autoptr(ImgPresent) present = img_present_find(service, name, error);
    if (!present)
        return FALSE;
    g_autoptr(json_t) why = img_why_find(service, name, asked, asked ? error : NULL);
    if (asked && !why)
        return FALSE;
    if (why && !job)
        job = img_history_job(service, img_json_int(why, "job"), NULL);

    const ImgImageNow *image = present->images->pdata[0];
    g_autofree char *title =
        asked ? g_strdup_printf("%s in job %d", name, (int)asked)
              : g_strdup_printf("%s: %s", name, IMG_STATE_LOOKS[image->state].words);
    img_html_head(html, title, 0);
    img_html_add(html, "<h1>%s</h1>", name);
    add_now(html, image, present->unknown);
    /* The owner of a failing image, and the consumer of a healthy one, each read theirs first. */
    const json_t *outcome = json_object_get(why, "outcome");
    gboolean has_failed = img_json_int(outcome, "status") != IMG_STATUS_OK;
    if (!has_failed)
        add_all_contents(html, image, outcome);
    if (job)
        add_outcome(html, image, job, why);
    if (has_failed)
        add_all_contents(html, image, outcome);
    add_history(html, name);
    return TRUE;
}
