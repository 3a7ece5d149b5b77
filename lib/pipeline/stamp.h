/* pipeline/stamp.h: what orders runs, builds and promotions: 20260131T030000Z-<milliseconds><three
 * random digits>. Stamps sort as text. The caller frees each. */
#pragma once

#include <glib.h>

/* The stamp of a run that began at @time. */
char *img_stamp_new(gint64 time);

/* One that sorts just after @stamp, whatever the time. */
char *img_stamp_after(const char *stamp);

/* To the second; 0 if @stamp is NULL or no date. */
gint64 img_stamp_time(const char *stamp);

/* Whether @stamp is of a later millisecond than @time. */
gboolean img_stamp_is_past(const char *stamp, gint64 time);
