/* The status page of one image. */
#include "page/views.h"

#include "core/text.h"
#include "core/units.h"
#include "files/git.h"
#include "page/doings.h"
#include "page/machines.h"
#include "page/needs.h"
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

static void add_candidate(ImgHtml *html, const ImgImageNow *image)
{
    img_html_add(html,
                 "<section class='card unfit' id=candidate><h2>Candidate: not for consumers</h2>");
    g_autofree char *awaited = img_list_join(image->fleet->awaits, ", ");
    if (*awaited)
        img_html_add(html, "<p>It awaits %s.", awaited);
    else
        img_html_add(html, "<p>It is promoted once it has passed on a GPU, and on every platform.");
    img_html_add(html, "<p><code>%s</code></section>", image->candidate);
}

static void add_now(ImgHtml *html, const ImgImageNow *image, const char *unknown)
{
    static const char *const meanings[IMG_STATES] = {
        [IMG_STATE_STOPPED] = "The host stopped its newest job, which says nothing of the image.",
        [IMG_STATE_HELD] = "A rollback holds its newest build, so consumers get an earlier one.",
        [IMG_STATE_CANDIDATE] = "Its newest build has not passed everything yet."};
    img_html_add(html, "<p id=now>Now: ");
    img_html_badge(html, IMG_STATE_LOOKS[image->state]);
    img_html_add(html, "%s", image->since ? " since " : "");
    img_html_time(html, image->since);
    img_html_add(html, "%s %s", image->since ? "." : "", img_text_or(meanings[image->state], ""));
    add_consumers(html, image, unknown);
    if (image->held)
        img_html_add(html,
                     "<section class='card unfit' id=held><h2>Rolled back: not for consumers</h2>"
                     "<p>The build %s</section>",
                     image->held);
    if (image->candidate)
        add_candidate(html, image);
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

static void add_package_changes(ImgHtml *html, const GPtrArray *changes)
{
    img_html_add(html, "<dt>Packages<dd>");
    if (img_count(changes) == 0)
        img_html_add(html, "%s",
                     changes ? "the same" : "not known, since there was no image to look into");
    img_foreach (const ImgPackageChange *, change, changes)
        img_html_add(html, "<div>%s (%s): %s → %s</div>", change->name, change->kind,
                     img_text_or(change->before, "absent"), img_text_or(change->after, "absent"));
}

static void add_changes(ImgHtml *html, const ImgWhy *why)
{
    if (!why->is_compared) {
        img_html_add(html, "<p>It has no earlier pass to compare with.");
        return;
    }
    img_html_add(html, "<h3>Since its last pass, at ");
    img_html_time(html, why->last_pass->submitted);
    img_html_add(html, "</h3><dl id=changes><dt>Base<dd>");
    if (why->old_base)
        img_html_add(html, "%s at %.19s, now %s at %.19s", why->old_base->base_ref,
                     why->old_base->base_digest, why->new_base->base_ref,
                     why->new_base->base_digest);
    else
        img_html_add(html, "the same");
    img_html_add(html, "<dt>Recipe<dd>%s", img_text_or(why->recipe, "the same"));
    img_foreach (const ImgCommit *, commit, why->commits) {
        g_autofree char *line = g_strdup_printf("%s (%s)", img_text_or(commit->summary, ""),
                                                img_text_or(commit->author, ""));
        g_autofree char *valid = g_utf8_make_valid(line, -1);
        img_html_add(html, "<dt>Commit<dd><code>%.12s</code> %s", commit->id, valid);
    }
    add_package_changes(html, why->packages);
    img_html_add(html, "</dl>");
}

static void add_work(ImgHtml *html, const ImgJobImage *result)
{
    img_html_add(html, "<p>Action: %s (%s). Key %s, verdict %s.", result->action,
                 img_text_or(result->reason, "-"), img_text_or(result->key, "-"),
                 img_text_or(img_verdict_name(result->verdict), "none"));
    if (result->engine)
        img_html_add(html, " %s %s.", result->is_emulated ? "Emulated on" : "Ran on",
                     result->engine);
    if (result->gpu)
        img_html_add(html, " GPU: %s.", result->gpu);
    if (result->platforms->len > 0)
        return;
    img_html_add(html, "<table class=checks><tbody>");
    img_foreach (const ImgJobCheck *, check, result->checks)
        img_html_add(html,
                     "<tr><th scope=row>%s<td><span class='badge %s'>%s</span><td class=detail>%s",
                     check->id, check->status, check->status, check->detail);
    img_html_add(html, "</table>");
    img_html_log(html, result->log, NULL);
}

/* Only the card above offers a reference to consumers. */
static void add_build(ImgHtml *html, const ImgImageNow *image, const ImgJobImage *result)
{
    const char *build = result->build, *role = "consumers are not given it";
    if (img_text_is(result->digest, image->digest))
        role = "this is what consumers are given";
    else if (img_text_is(build, image->held))
        role = "a rollback holds it";
    else if (img_text_is(result->ref, image->candidate))
        role = "it is the candidate";
    if (build)
        img_html_add(html, "<p id=build>The build %s: %s.", build, role);
}

static void add_result(ImgHtml *html, const ImgImageNow *image, const ImgJob *job,
                       const ImgWhy *why)
{
    const ImgJobImage *result = why->result;
    img_html_add(html, "<h2>In ");
    img_html_job_link(html, job);
    img_html_add(html, ", ");
    img_html_time(html, job->finished);
    img_html_add(html, "</h2>");
    if (result->status == IMG_STATUS_CANCELLED) {
        img_html_add(html, "<p>The job was cancelled before this image was done.");
    } else if (result->status != IMG_STATUS_OK) {
        img_html_failure(html, img_text_or(result->error, "it failed"), result->reproduce);
        add_changes(html, why);
    }
    add_build(html, image, result);
    add_work(html, result);
    img_foreach (const ImgJobImage *, each, result->platforms) {
        img_html_add(html, "<h2>%s</h2>", each->platform);
        add_work(html, each);
    }
}

/* @rows are newest first. */
static void add_trend(ImgHtml *html, const GPtrArray *rows, gboolean of_size)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    double highest = 0;
    img_foreach (const ImgJobImage *, row, rows) {
        double value = of_size ? (double)row->size : row->seconds;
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
    g_autoptr(GPtrArray) rows = img_job_image_select(
        html->service->db,
        "SELECT verb, submitted, seconds, size, " IMG_JOB_IMAGE_BRIEF
        ", iif(outcomes.status, json_extract(detail_json, '$.error'), NULL) AS error"
        " FROM outcomes JOIN jobs ON job = id WHERE name = ?1 ORDER BY job DESC LIMIT ?2",
        json_pack("[si]", name, JOBS_SHOWN), NULL);
    if (img_count(rows) == 0)
        return;
    g_autofree char *path = g_uri_escape_string(name, NULL, FALSE);
    img_html_add(
        html,
        "<h2>History</h2><table class=jobs id=history><thead><tr><th>Job<th>Result<th>Duration");
    add_trend(html, rows, FALSE);
    img_html_add(html, "<th>Size");
    add_trend(html, rows, TRUE);
    img_html_add(html, "<td><tbody>");
    img_foreach (const ImgJobImage *, row, rows) {
        g_autofree char *duration = img_units_duration((gint64)row->seconds);
        g_autofree char *size = img_units_size(row->size);
        g_autofree char *cause = img_text_first_line(img_text_or(row->error, ""));
        img_html_add(html, "<tr><th scope=row><a href='%sjobs/%d/%s'>", html->root, (int)row->job,
                     path);
        img_html_time(html, row->submitted);
        img_html_add(html, " %s</a><td>", row->verb);
        img_html_badge(html, IMG_EFFECT_LOOKS[row->effect]);
        img_html_add(html, "<td>%s<td>%s<td>%s", row->seconds > 0 ? duration : "",
                     row->size > 0 ? size : "", cause);
    }
    img_html_add(html, "</table>");
}

/* What a job listed of the image with this @digest; NULL if none did. */
static GPtrArray *recall_packages(ImgService *service, const char *name, const char *digest)
{
    g_autoptr(ImgJobImage) row = img_job_image_first(
        service->db,
        "SELECT packages_json FROM outcomes WHERE name = ?1 AND packages_json IS NOT NULL"
        " AND json_extract(detail_json, '$.digest') = ?2 ORDER BY job DESC LIMIT 1",
        json_pack("[ss?]", name, digest));
    return row ? g_steal_pointer(&row->packages) : NULL;
}

static void add_all_contents(ImgHtml *html, const ImgImageNow *image, const ImgJobImage *result)
{
    g_autoptr(GPtrArray) recalled =
        image->packages ? NULL : recall_packages(html->service, image->name, image->digest);
    add_contents(html, "What consumers get", image->packages ? image->packages : recalled);
    const char *digest = result ? result->digest : NULL;
    if (!digest || img_text_is(digest, image->digest))
        return;
    g_autoptr(GPtrArray) own = recall_packages(html->service, image->name, digest);
    add_contents(html, "What this job's build holds", own);
}

/* Of `latest`, and of the build of the job @asked; if that is NULL, of the newest pushed one. */
static void add_fleet(ImgHtml *html, const ImgImageNow *image, const ImgJobImage *asked)
{
    ImgDb *db = html->service->db;
    g_autoptr(ImgJobFleet) own = asked ? img_job_fleet_read(db, asked->job, asked->stored) : NULL;
    const ImgJobFleet *build = asked ? own : image->fleet;
    const char *which = asked ? "This job's build" : "The newest build";
    g_autofree char *on_machines = g_strconcat(which, " on each machine", NULL);
    img_html_machines(html, on_machines, build);

    g_autoptr(ImgJobFleet) latest = img_job_fleet_recall(db, image->name, image->digest);
    img_html_needs(html, "needs", "What consumers need", latest);
    if (!build || img_text_is(build->digest, image->digest))
        return;
    g_autofree char *heading = g_strconcat(which, " needs", NULL);
    img_html_needs(html, "build-needs", heading, build);
}

static void add_running(ImgHtml *html, const char *name, const ImgJob *job)
{
    ImgLook look = img_html_job_look(job);
    int id = (int)job->id;
    g_autofree char *title = g_strdup_printf("%s in job %d: %s", name, id, look.words);
    img_html_head(html, title, REFRESH_S);
    img_html_add(html, "<h1>%s</h1><p>", name);
    img_html_badge(html, look);
    img_html_add(html, " ");
    img_html_job_link(html, job);
    img_html_doings(html, id, name);
    g_autofree char *log = img_service_path(html->service, "logs/%d/log", id);
    img_html_log(html, log, name);
}

gboolean img_view_image(ImgHtml *html, const char *written, gint64 asked, GError **error)
{
    ImgService *service = html->service;
    g_autofree char *folded = img_catalog_fold(written), *name = g_utf8_make_valid(folded, -1);
    g_autoptr(ImgJob) job = asked ? img_job_get(service->db, asked, FALSE, error) : NULL;
    if (asked && !job)
        return FALSE;
    if (job && !job->finished) {
        add_running(html, name, job);
        return TRUE;
    }
    g_autoptr(ImgPresent) present = img_present_find(service, name, error);
    if (!present)
        return FALSE;
    g_auto(ImgWhy) why = {0};
    if (!img_why_find(service, name, asked, &why, asked ? error : NULL) && asked)
        return FALSE;
    const ImgJobImage *result = why.result;
    if (result && !job)
        job = img_job_get(service->db, result->job, FALSE, NULL);

    const ImgImageNow *image = present->images->pdata[0];
    g_autofree char *title =
        asked ? g_strdup_printf("%s in job %d", name, (int)asked)
              : g_strdup_printf("%s: %s", name, IMG_STATE_LOOKS[image->state].words);
    img_html_head(html, title, 0);
    img_html_add(html, "<h1>%s</h1>", name);
    add_now(html, image, present->unknown);
    /* The owner of a failing image, and the consumer of a healthy one, each read theirs first. */
    gboolean has_failed = result && result->status != IMG_STATUS_OK;
    if (job && has_failed)
        add_result(html, image, job, &why);
    add_fleet(html, image, asked ? result : NULL);
    add_all_contents(html, image, result);
    if (job && result && !has_failed)
        add_result(html, image, job, &why);
    add_history(html, name);
    return TRUE;
}
