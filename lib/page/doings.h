/* page/doings.h: what the images of a running job are doing. */
#pragma once

#include "page/html.h"

/* Adds nothing unless the job runs. With a @name, only that image is shown. */
void img_html_doings(ImgHtml *html, gint64 job, const char *name);
