/* verify/compare.h: the results that come of holding checks against one another and against an
 * earlier image, once they have run. Pure. */
#pragma once

#include "verify/batch.h"

#define IMG_USUAL_START "@usual" /* The job of the probe's that other starts are held against. */

/* Whether the check @id starts the image in another way than the usual. */
gboolean img_compare_is_start(const char *id);

/* Judges the checks among @runs, which are of ImgCheckRun, that start the image in another way. */
void img_compare_starts(const ImgVerify *verify, const GPtrArray *runs);

/* The report of the check `regressions`, for a @verify that has a baseline. Waived checks have no
 * part in it. */
ImgReport *img_compare_with_baseline(const ImgVerify *verify, const GPtrArray *runs);

/* What worked in @runs, as an ImgOutcome has it. */
ImgMap *img_compare_list_working(const GPtrArray *runs);
