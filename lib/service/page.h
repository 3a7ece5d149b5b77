/* service/page.h: the status pages, as HTML with no script and nothing to fetch. The caller frees
 * each. */
#pragma once

#include "service/service.h"

/* It borrows all. */
typedef struct {
    ImgService *service;
    const char *path;
    const ImgMap *query;
} ImgPageRequest;

/* What needs attention, each image's state and its last nights, and the jobs. */
char *img_page_overview(const ImgPageRequest *request, GError **error);

/* The image whose name is @written: now, and in the job @asked; with 0, in the newest that tells of
 * it. */
char *img_page_image(const ImgPageRequest *request, const char *written, gint64 asked,
                     GError **error);

char *img_page_job(const ImgPageRequest *request, gint64 id, GError **error);

/* Says @message, and leads back. */
char *img_page_refusal(const ImgPageRequest *request, int status, const char *message);
