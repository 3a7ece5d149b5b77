/* core/clock.h: the time of day, in microseconds since 1970. */
#pragma once

#include <glib.h>

/* The times of files are in nanoseconds. */
#define IMG_SECOND_NS G_GINT64_CONSTANT(1000000000)

/* Ahead of the system's clock by the seconds in the file that $IMGCTL_CLOCK_FILE names, if set:
 * that is how tests pass a night in a moment. */
gint64 img_clock_now(void);

char *img_clock_iso(gint64 time);       /* 2026-01-31T03:00:00Z */
char *img_clock_iso_exact(gint64 time); /* 2026-01-31T03:00:00.000000Z */
char *img_clock_stamp(gint64 time);     /* 20260131T030000Z */
char *img_clock_format(gint64 time, GTimeZone *zone, const char *format); /* @format is GLib's. */

/* Reads an ISO 8601 time, to the second; 0 if @text is none, or NULL. */
gint64 img_clock_parse(const char *text);

/* A span of time in seconds, to a hundredth. */
double img_clock_seconds(gint64 microseconds);
