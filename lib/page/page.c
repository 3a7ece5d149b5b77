#include "page/page.h"

#include "core/text.h"
#include "page/views.h"

#define HTML "text/html; charset=utf-8"

/* The address of every page. It captures a job's id, an image in that job, and an image alone. */
#define ADDRESS "/|/jobs/" IMG_API_ID "(?:/([^/]*))?|/images/([^/]+)"

void img_pages_clear(ImgPages *pages)
{
    img_present_cache_clear(&pages->cache);
}

static gboolean write_view(ImgHtml *html, ImgPages *pages, char **parts, GError **error)
{
    gint64 job = g_ascii_strtoll(parts[0], NULL, 10);
    const char *image = img_text_or(parts[1], parts[2]);
    if (*image)
        return img_view_image(html, image, job, error);
    if (*parts[0])
        return img_view_job(html, job, error);
    return img_view_overview(html, pages, error);
}

static ImgApiAnswer answer_for(ImgPages *pages, const ImgApiRequest *request)
{
    g_auto(GStrv) parts = img_text_capture(ADDRESS, request->path);
    if (!parts)
        return img_api_handle(pages->service, &pages->cache, request);
    if (!img_text_matches("GET|HEAD", request->method))
        return img_api_refuse(405, "this route takes another method");
    g_auto(ImgHtml) html = img_html_start(pages->service, request);
    g_autoptr(GError) error = NULL;
    if (!write_view(&html, pages, parts, &error))
        return img_api_fail(error);
    return (ImgApiAnswer){200, HTML, .text = img_html_finish(&html)};
}

/* A browser does, and so does any other client at a page's address unless it asks for JSON. */
static gboolean wants_page(const ImgApiRequest *request)
{
    const char *accepted = img_text_or(request->accept, "");
    if (strstr(accepted, "text/html"))
        return TRUE;
    return !strstr(accepted, "application/json") && !g_str_has_prefix(request->path, "/v1/") &&
           !img_text_matches("/(metrics|healthz)", request->path);
}

ImgApiAnswer img_pages_respond(void *pages, const ImgApiRequest *request)
{
    ImgApiAnswer answer = answer_for(pages, request);
    if (answer.status < 400 || !wants_page(request))
        return answer;
    g_auto(ImgApiAnswer) refusal = answer;
    g_auto(ImgHtml) html = img_html_start(((ImgPages *)pages)->service, request);
    const char *title = refusal.status == 404 ? "Not found" : "This page cannot be shown";
    img_html_head(&html, title, 0);
    img_html_add(&html, "<h1>%s</h1><p>%s.<p><a href='%s'>Back to all images</a>", title,
                 img_json_text(refusal.json, "error"), html.root);
    return (ImgApiAnswer){refusal.status, HTML, .text = img_html_finish(&html)};
}
