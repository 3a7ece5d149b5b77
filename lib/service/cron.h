/* service/cron.h: five-field cron schedules. Pure. */
#pragma once

#include "core/error.h"

typedef struct {
    guint64 fields[5];   /* Bits: minutes, hours, days of the month, months and weekdays. */
    gboolean either_day; /* Both kinds of day are restricted, so one of them is enough. */
} ImgCron;

/* Reads @text into @cron. Knows lists, ranges, steps, and the names of months and days. */
gboolean img_cron_parse(const char *text, ImgCron *cron, GError **error);

/* The first moment after @after, both in seconds since 1970; -1 if there is none. A time that the
 * clocks skip happens when they resume, and one that they repeat happens once. */
gint64 img_cron_next(const ImgCron *cron, GTimeZone *zone, gint64 after);
