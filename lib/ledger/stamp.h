/* ledger/stamp.h: what orders runs, builds and promotions. Stamps sort as text.
 *
 *     20260131T030000Z-<milliseconds><three random digits>    when the run began
 *     20270131T030001Z-<13 digits>                            derived
 *
 * A derived stamp has to follow one from the future. So its date is only a place in the order, and
 * its digits say when the run began, in milliseconds since 1970. The caller frees each stamp. */
#pragma once

#include <glib.h>

enum { IMG_STAMP_DERIVED_EXTRA = 7 }; /* How much longer a derived one is. */

/* The stamp of a run that began at @time. */
char *img_stamp_new(gint64 time);

/* The stamp of a run that began at @time, where @newest is from the future of @now. It sorts after
 * @newest, unless that is itself derived, and of a run that began between the two times. */
char *img_stamp_derive(const char *newest, gint64 time, gint64 now);

/* A stamp that sorts just after @stamp, whatever the time, and is no longer. */
char *img_stamp_after(const char *stamp);

/* When its run began; 0 if @stamp is NULL or no date. */
gint64 img_stamp_time(const char *stamp);

/* Whether @stamp sorts after all that runs which began by @time would have. */
gboolean img_stamp_is_past(const char *stamp, gint64 time);
