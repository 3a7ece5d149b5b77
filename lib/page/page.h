/* page/page.h: the status pages, as HTML with no script and nothing to fetch. */
#pragma once

#include "service/api.h"
#include "service/present.h"

/* Set the service, which it borrows, and zero the rest. Threads may share it. */
typedef struct {
    ImgService *service;
    ImgPresentCache cache;
} ImgPages;

void img_pages_clear(ImgPages *pages);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgPages, img_pages_clear)

/* An ImgResponder's function, whose data is the ImgPages. Passes a request for anything but a page
 * on to the API. A browser gets every refusal as a page. */
ImgApiAnswer img_pages_respond(void *pages, const ImgApiRequest *request);
