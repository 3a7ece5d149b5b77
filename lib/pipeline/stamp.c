#include "pipeline/stamp.h"

#include "core/clock.h"
#include "core/text.h"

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

char *img_stamp_after(const char *stamp)
{
    g_auto(GStrv) parts = img_text_capture("(.*)-([0-9]{6})", stamp);
    gint64 fraction = parts ? g_ascii_strtoll(parts[1], NULL, 10) : LAST_FRACTION;
    if (fraction + STEP <= LAST_FRACTION)
        return g_strdup_printf("%s-%06d", parts[0], (int)fraction + g_random_int_range(1, STEP));
    if (img_stamp_time(stamp) == 0 || g_str_has_prefix(stamp, "9999"))
        return g_strconcat(stamp, "1", NULL); /* No second comes after it. */
    return img_stamp_new(img_stamp_time(stamp) + G_USEC_PER_SEC);
}

gint64 img_stamp_time(const char *stamp)
{
    g_autofree char *seconds = stamp ? g_strndup(stamp, strcspn(stamp, "-")) : NULL;
    return img_clock_parse(seconds);
}
