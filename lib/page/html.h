/* page/html.h: writing one of the status pages, and the pieces that several have. */
#pragma once

#include "page/nights.h"
#include "service/api.h"
#include "service/present.h"

typedef struct {
    ImgService *service;
    const ImgMap *query;
    GString *text;
    GTimeZone *zone; /* The nightly's. */
    char *root;      /* The way to the overview. Links are relative, for a proxy's sake. */
} ImgHtml;

/* An empty page, which borrows @service and the query of @request. */
ImgHtml img_html_start(ImgService *service, const ImgApiRequest *request);
void img_html_clear(ImgHtml *html);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgHtml, img_html_clear)

/* Adds all that comes before the content. The page loads itself again every @refresh seconds,
 * unless that is 0 or the reader has paused it. */
void img_html_head(ImgHtml *html, const char *title, int refresh);

/* Returns the page. */
char *img_html_finish(ImgHtml *html);

/* Adds markup. Every argument is escaped, and loses a terminal's codes. */
void img_html_add(ImgHtml *html, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds "29 Dec 03:00", and the year if it is another. Nothing for 0. */
void img_html_time(ImgHtml *html, gint64 time);

/* How something is shown: its class in page.css, a sign, and words. */
typedef struct {
    const char *style, *sign, *words;
} ImgLook;

extern const ImgLook IMG_STATE_LOOKS[IMG_STATES], IMG_EFFECT_LOOKS[IMG_EFFECTS];

/* How the state of @job is shown. */
ImgLook img_html_job_look(const ImgJob *job);

void img_html_badge(ImgHtml *html, ImgLook look);

/* Adds a link to the image @name, in @job unless that is 0. */
void img_html_image_link(ImgHtml *html, const char *name, gint64 job);

/* Adds a link to @job, which says what it was asked to do. */
void img_html_job_link(ImgHtml *html, const ImgJob *job);

/* Adds a job's counts, or the first line of why it failed. */
void img_html_job_result(ImgHtml *html, const ImgJob *job);

/* Adds the whole of an @error, and the line that reproduces it, which may be NULL. */
void img_html_failure(ImgHtml *html, const char *error, const char *reproduce);

/* Adds the end of the log at @path; of a job's log, only the lines of @subject if that is given. */
void img_html_log(ImgHtml *html, const char *path, const char *subject);
