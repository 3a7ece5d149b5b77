/* core/units.h: spans of time, counts and sizes, as people write them. */
#pragma once

#include <glib.h>

/* Reads "90s", "15m", "2h", "7d", "2w" or plain seconds. Anything else gives @otherwise. */
gint64 img_units_seconds(const char *text, gint64 otherwise);

/* Reads a count, or a size such as "5MB" or "20GB" in powers of 1024. */
gint64 img_units_number(const char *text, gint64 otherwise);

/* "42s", "3m05s", "2h10m" or "9d". */
char *img_units_duration(gint64 seconds);

/* "12.3 MB", in powers of 1000. */
char *img_units_size(gint64 bytes);
