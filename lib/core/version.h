/* core/version.h: dotted version numbers such as 11.2.0. Text after the numbers is ignored. */
#pragma once

#include <glib.h>

/* Orders by number, part by part. Of 11.1 and 11.1.0 the shorter is the older. */
int img_version_compare(const char *a, const char *b);

/* Orders as far as both are written, so 11.2 equals 11.2.2. */
int img_version_compare_written(const char *a, const char *b);

/* Whether @have is a release of @want: 3.1 is matched by 3.1 and 3.1.4, not by 3 or 3.10. */
gboolean img_version_matches(const char *want, const char *have);

/* How many numbers lead @version. */
guint img_version_length(const char *version);

/* The first @parts numbers. */
char *img_version_cut(const char *version, guint parts);

/* Whether @version, as far as it is written, is in one of @ranges, such as "7.6.5 8.0-8.7 9.1-".
 * @ranges may be NULL. */
gboolean img_version_in_ranges(const char *ranges, const char *version);

/* Orders the numbers, of any length, that *@a and *@b start with, and moves both past them. No
 * digits count as 0. */
int img_version_compare_digits(const char **a, const char **b);
