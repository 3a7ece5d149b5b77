/* lock/report.h: what updates have done, in words. Pure. */
#pragma once

#include "lock/update.h"

/* One line. */
char *img_update_summarise(const ImgUpdate *update);

/* Markdown for a pull request, of these ImgUpdate: the images, their culprits, and each advisory
 * and change once. */
char *img_update_write_report(const GPtrArray *updates);

/* The titles of the advisories that it has mended. */
ImgList *img_update_list_mended(const ImgUpdate *update);
