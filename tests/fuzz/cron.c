#include "service/cron.h"
#include "fuzz.h"

void fuzz(const char *text, G_GNUC_UNUSED gsize size)
{
    const gint64 now = 1800000000;
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    ImgCron cron;
    g_assert_true(!img_cron_parse(text, &cron, NULL) || img_cron_next(&cron, zone, now) > now);
}
