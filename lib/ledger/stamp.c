#include "ledger/stamp.h"

#include "core/clock.h"
#include "core/text.h"

#define DERIVED ".*-([0-9]{13})"

enum { STEP = 1000, LAST_FRACTION = 999999 };

static char *format_stamp(gint64 time, int digits)
{
    g_autofree char *seconds = img_clock_stamp(time);
    return g_strdup_printf("%s-%03d%03d", seconds, (int)(time / 1000 % 1000), digits);
}

char *img_stamp_new(gint64 time)
{
    return format_stamp(time, g_random_int_range(0, 1000));
}

gboolean img_stamp_is_past(const char *stamp, gint64 time)
{
    g_autofree char *last = format_stamp(time, 999);
    return g_strcmp0(stamp, last) > 0;
}

static gint64 read_date(const char *stamp)
{
    g_autofree char *date = stamp ? g_strndup(stamp, strcspn(stamp, "-")) : NULL;
    return img_clock_parse(date);
}

static gboolean has_next_second(const char *stamp)
{
    return read_date(stamp) != 0 && !g_str_has_prefix(stamp, "9999");
}

char *img_stamp_after(const char *stamp)
{
    g_auto(GStrv) parts = img_text_capture("(.*)([0-9]{6})", stamp);
    gint64 fraction = parts ? g_ascii_strtoll(parts[1], NULL, 10) : LAST_FRACTION;
    if (fraction + STEP <= LAST_FRACTION)
        return g_strdup_printf("%s%06d", parts[0], (int)fraction + g_random_int_range(1, STEP));
    if (!has_next_second(stamp))
        return g_strconcat(stamp, "1", NULL);
    return img_stamp_new(read_date(stamp) + G_USEC_PER_SEC);
}

char *img_stamp_derive(const char *newest, gint64 time, gint64 now)
{
    if (!has_next_second(newest))
        return img_stamp_after(newest);
    gboolean comparable = img_text_matches(DERIVED, newest) && img_stamp_time(newest) <= now;
    g_autofree char *date = img_clock_stamp(read_date(newest) + (comparable ? 0 : G_USEC_PER_SEC));
    return g_strdup_printf("%s-%013" G_GINT64_FORMAT, date, time / 1000);
}

gint64 img_stamp_time(const char *stamp)
{
    g_auto(GStrv) derived = img_text_capture(DERIVED, stamp);
    return derived ? g_ascii_strtoll(derived[0], NULL, 10) * 1000 : read_date(stamp);
}
