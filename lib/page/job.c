/* The status page of one job. */
#include "page/views.h"

#include "core/text.h"
#include "page/doings.h"

enum { REFRESH_S = 3 };

static void add_failures(ImgHtml *html, const ImgJob *job)
{
    if (job->status == IMG_STATUS_CANCELLED)
        return;
    if (job->summary.error)
        img_html_failure(html, job->summary.error, job->summary.reproduce);
    img_foreach (const ImgJobFailure *, failure, job->summary.failures) {
        g_autofree char *subjects = img_list_join(failure->subjects, ", ");
        img_html_add(html, "<h2>%s: %s</h2>", failure->by_host ? "Stopped by the host" : "Failed",
                     subjects);
        img_html_failure(html, failure->detail, failure->reproduce);
    }
    img_list_each (job->summary.warnings, warning)
        img_html_add(html, "<p>Warning: %s", warning);
    img_list_each (job->summary.news, news)
        img_html_add(html, "<p>News: %s", news);
}

static void add_images(ImgHtml *html, gint64 job)
{
    g_autoptr(GPtrArray) rows = img_job_image_select(
        html->service->db,
        "SELECT " IMG_JOB_IMAGE_BRIEF ", json_extract(detail_json, '$.reason') AS reason"
        " FROM outcomes WHERE job = ?1 ORDER BY status = 0, action = 'none', name",
        json_pack("[I]", (json_int_t)job), NULL);
    if (img_count(rows) == 0)
        return;
    img_html_add(html, "<h2>Images</h2><table class=jobs><tbody>");
    img_foreach (const ImgJobImage *, row, rows) {
        img_html_add(html, "<tr><td>");
        img_html_badge(html, IMG_EFFECT_LOOKS[row->effect]);
        img_html_add(html, "<th scope=row>");
        img_html_image_link(html, row->name, job);
        img_html_add(html, "<td class=faint>%s", img_text_or(row->reason, ""));
    }
    img_html_add(html, "</table>");
}

gboolean img_view_job(ImgHtml *html, gint64 id, GError **error)
{
    g_autoptr(ImgJob) job = img_job_get(html->service->db, id, FALSE, error);
    if (!job)
        return FALSE;
    ImgLook look = img_html_job_look(job);
    g_autofree char *title =
        g_strdup_printf("Job %d, %s: %s", (int)id, IMG_VERBS[job->verb].name, look.words);
    img_html_head(html, title, job->finished ? 0 : REFRESH_S);
    img_html_add(html, "<h1>%s</h1><p>", title);
    img_html_badge(html, look);
    img_html_add(html, " ");
    img_html_job_link(html, job);
    img_html_add(html, ", asked for ");
    img_html_time(html, job->submitted);
    img_html_add(html, "%s", job->finished ? ", ended " : "");
    img_html_time(html, job->finished);
    img_html_add(html, ". ");
    if (job->summary.has_counts)
        img_html_job_result(html, job);
    img_html_doings(html, id, NULL);
    add_failures(html, job);
    add_images(html, id);
    g_autofree char *log = img_service_path(html->service, "logs/%" G_GINT64_FORMAT "/log", id);
    img_html_log(html, log, NULL);
    return TRUE;
}
