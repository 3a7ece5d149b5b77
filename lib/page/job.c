/* The status page of one job. */
#include "page/views.h"

#include "core/clock.h"
#include "core/text.h"
#include "service/history.h"

enum { REFRESH_S = 3 };

static void add_failures(ImgHtml *html, const json_t *job)
{
    if (img_json_int(job, "status") == IMG_STATUS_CANCELLED)
        return;
    if (img_json_text(job, "error"))
        img_html_failure(html, img_json_text(job, "error"), img_json_text(job, "reproduce"));
    img_json_each (json_object_get(job, "failures"), failure) {
        g_autofree char *subjects = img_json_join(json_object_get(failure, "images"), ", ");
        img_html_add(html, "<h2>%s: %s</h2>",
                     img_json_is(failure, "fault", "host") ? "Stopped by the host" : "Failed",
                     subjects);
        img_html_failure(html, img_json_text(failure, "detail"),
                         img_json_text(failure, "reproduce"));
    }
    img_json_each (json_object_get(job, "warnings"), warning)
        img_html_add(html, "<p>Warning: %s", json_string_value(warning));
}

static void add_images(ImgHtml *html, gint64 job)
{
    g_autoptr(json_t) rows = img_db_rows(
        html->service->db,
        "SELECT name, " IMG_DEED_COLUMNS ", json_extract(detail_json, '$.reason') AS reason"
        " FROM outcomes WHERE job = ?1 ORDER BY status = 0, action = 'none', name",
        json_pack("[I]", (json_int_t)job), NULL);
    if (json_array_size(rows) == 0)
        return;
    img_html_add(html, "<h2>Images</h2><table class=jobs><tbody>");
    img_json_each (rows, row) {
        img_html_add(html, "<tr><td>");
        img_html_badge(html, IMG_DEED_LOOKS[img_deed_read(row)]);
        img_html_add(html, "<th scope=row>");
        img_html_image_link(html, img_json_text(row, "name"), job);
        img_html_add(html, "<td class=faint>%s", img_text_or(img_json_text(row, "reason"), ""));
    }
    img_html_add(html, "</table>");
}

gboolean img_view_job(ImgHtml *html, gint64 id, GError **error)
{
    g_autoptr(json_t) job = img_history_job(html->service, id, error);
    if (!job)
        return FALSE;
    ImgLook look = img_html_job_look(job);
    gint64 finished = img_clock_parse(img_json_text(job, "finished"));
    g_autofree char *title =
        g_strdup_printf("Job %d, %s: %s", (int)id, img_json_text(job, "verb"), look.words);
    img_html_head(html, title, finished ? 0 : REFRESH_S);
    img_html_add(html, "<h1>%s</h1><p>", title);
    img_html_badge(html, look);
    img_html_add(html, " ");
    img_html_job_link(html, job);
    img_html_add(html, ", asked for ");
    img_html_time(html, img_clock_parse(img_json_text(job, "submitted")));
    img_html_add(html, "%s", finished ? ", ended " : "");
    img_html_time(html, finished);
    img_html_add(html, ". ");
    if (json_object_get(job, "counts"))
        img_html_job_result(html, job);
    add_failures(html, job);
    add_images(html, id);
    g_autofree char *log = img_service_path(html->service, "logs/%" G_GINT64_FORMAT "/log", id);
    img_html_log(html, log, NULL);
    return TRUE;
}
