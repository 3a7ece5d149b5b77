#include "core/clock.h"

gint64 img_clock_now(void)
{
    const char *file = g_getenv("IMGCTL_CLOCK_FILE");
    g_autofree char *offset = NULL;
    if (file && g_file_get_contents(file, &offset, NULL, NULL))
        return g_get_real_time() + g_ascii_strtoll(offset, NULL, 10) * G_USEC_PER_SEC;
    return g_get_real_time();
}

static char *format_utc(gint64 time, const char *format)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(time / G_USEC_PER_SEC);
    return g_date_time_format(moment, format);
}

char *img_clock_iso(gint64 time)
{
    return format_utc(time, "%Y-%m-%dT%H:%M:%SZ");
}

char *img_clock_iso_exact(gint64 time)
{
    g_autofree char *seconds = format_utc(time, "%Y-%m-%dT%H:%M:%S");
    return g_strdup_printf("%s.%06dZ", seconds, (int)(time % G_USEC_PER_SEC));
}

char *img_clock_stamp(gint64 time)
{
    return format_utc(time, "%Y%m%dT%H%M%SZ");
}

char *img_clock_format(gint64 time, GTimeZone *zone, const char *format)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(time / G_USEC_PER_SEC);
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, zone);
    return g_date_time_format(local, format);
}

gint64 img_clock_parse(const char *text)
{
    g_autoptr(GDateTime) moment = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    return moment ? g_date_time_to_unix(moment) * G_USEC_PER_SEC : 0;
}

double img_clock_seconds(gint64 microseconds)
{
    gint64 hundredths = microseconds / (G_USEC_PER_SEC / 100);
    return (double)hundredths / 100;
}
