/* page/syncs.h: the catalog's sync jobs, on the overview. */
#pragma once

#include "page/html.h"

/* Adds each of @syncs, which are ImgSyncNow, with its last result, and its next time if it is among
 * @schedules, which are ImgSchedule. Adds nothing if there are none. */
void img_html_syncs(ImgHtml *html, const GPtrArray *syncs, const GPtrArray *schedules);
