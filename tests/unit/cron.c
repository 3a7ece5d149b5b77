#include "service/cron.h"
#include "core/clock.h"
#include "tests.h"

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

static const char *const times[][4] = {
    {"0 3 * * *", "UTC", "2026-01-01T03:00:00Z", "2026-01-02T03:00:00Z"},
    {"*/20 9-17 * * Mon-FRI", "UTC", "2026-01-02T17:40:00Z", "2026-01-05T09:00:00Z"},
    {"0 0 13 * 5", "UTC", "2026-01-10T00:00:00Z", "2026-01-13T00:00:00Z"},
    {"0 0 29 feb *", "UTC", "2026-01-01T00:00:00Z", "2028-02-29T00:00:00Z"},
    {"5,10 0 * * 7", "UTC", "2026-01-04T00:05:00Z", "2026-01-04T00:10:00Z"},
    {"0 23 * * *", "-10:00", "2026-01-02T01:00:00Z", "2026-01-02T09:00:00Z"},
    {"30 2 * * *", BERLIN, "2026-03-28T12:00:00Z",
     "2026-03-29T01:00:00Z"}, /* The clocks skip it. */
    {"30 2 * * *", BERLIN, "2026-10-25T01:30:00Z", "2026-10-26T01:30:00Z"}, /* They repeat it. */
};

START_TEST(the_next_time_is_found)
{
    ImgCron cron;
    ck_assert(img_cron_parse(times[_i][0], &cron, NULL));
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(times[_i][1]);
    g_autofree char *next =
        img_clock_iso(img_cron_next(&cron, zone, img_clock_parse(times[_i][2]) / G_USEC_PER_SEC) *
                      G_USEC_PER_SEC);
    ck_assert_str_eq(next, times[_i][3]);
}
END_TEST

static const char *const malformed[][2] = {
    {"0 3 * *", "five fields"}, {"60 * * * *", "'60' is not a valid minute"},
    {"*/0 * * * *", "minute"},  {"* 5-1 * * *", "hour"},
    {"* * * * 1,", "weekday"},  {"0 0 30 2 *", "never comes"},
};

START_TEST(a_malformed_schedule_explains_itself)
{
    ImgCron cron;
    g_autoptr(GError) error = NULL;
    ck_assert(!img_cron_parse(malformed[_i][0], &cron, &error));
    assert_holds(error->message, malformed[_i][1]);
}
END_TEST

void add_cron_tests(TCase *tests)
{
    add_rows(tests, the_next_time_is_found, times);
    add_rows(tests, a_malformed_schedule_explains_itself, malformed);
}
