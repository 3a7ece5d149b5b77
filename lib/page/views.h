/* page/views.h: the content of each status page. */
#pragma once

#include "page/html.h"
#include "page/page.h"

/* Writes what needs attention, each image's state and its last nights, and the jobs. */
gboolean img_view_overview(ImgHtml *html, ImgPages *pages, GError **error);

/* Writes the state of the image whose name is @written, and its result in the job @asked. If that
 * is 0, the job is the newest that tells of the image. */
gboolean img_view_image(ImgHtml *html, const char *written, gint64 asked, GError **error);

/* Writes the failures, images and log of the job @id. */
gboolean img_view_job(ImgHtml *html, gint64 id, GError **error);
