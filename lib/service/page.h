/* service/page.h: the status page, as HTML with no script and nothing to fetch. The caller frees
 * it. */
#pragma once

#include "service/service.h"

/* Images by nights. */
char *img_page_grid(ImgService *service, GError **error);

/* One cell of it: an image's checks and log in one job. */
char *img_page_outcome(ImgService *service, gint64 job, const char *name, GError **error);
