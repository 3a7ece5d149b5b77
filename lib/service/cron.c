#include "service/cron.h"

#include "core/list.h"
#include "core/text.h"
#include "core/units.h"

enum { MINUTE, HOUR, DAY, MONTH, WEEKDAY, FIELDS, SEARCH_DAYS = 8 * 366 };

static const struct {
    const char *what;
    int low, high;
    const char *names;
} FIELD[FIELDS] = {
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day", 1, 31, ""},
    {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
    {"weekday", 0, 7, "sun mon tue wed thu fri sat"},
};

static int read_value(int field, const char *text)
{
    const char *named = strlen(text) == 3 ? strstr(FIELD[field].names, text) : NULL;
    return named ? FIELD[field].low + (int)(named - FIELD[field].names) / 4
                 : (int)img_units_number(text, -1);
}

static gboolean read_item(int field, const char *item, guint64 *bits)
{
    g_auto(GStrv) parts =
        img_text_capture("(?:\\*|([0-9a-z]{1,3})(?:-([0-9a-z]{1,3}))?)(?:/([0-9]{1,2}))?", item);
    if (!parts)
        return FALSE;
    int low = *parts[0] ? read_value(field, parts[0]) : FIELD[field].low,
        step = (int)img_units_number(parts[2], 1);
    int open_end = *parts[0] && !*parts[2] ? low : FIELD[field].high,
        high = *parts[1] ? read_value(field, parts[1]) : open_end;
    if (field == WEEKDAY && high == 0 && low > 0)
        high = 7;
    if (low < FIELD[field].low || high > FIELD[field].high || low > high || step == 0)
        return FALSE;
    for (int value = low; value <= high; value += step)
        *bits |= (guint64)1 << (field == WEEKDAY ? value % 7 : value);
    return TRUE;
}

gboolean img_cron_parse(const char *text, ImgCron *cron, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autoptr(ImgList) words = img_list_split(lower, " \t");
    if (words->len != FIELDS)
        return img_fail(
            error, IMG_ERROR_INVALID,
            "the schedule '%s' does not have five fields: minute, hour, day, month and weekday",
            text);
    *cron = (ImgCron){.either_day = *(const char *)words->pdata[DAY] != '*' &&
                                    *(const char *)words->pdata[WEEKDAY] != '*'};
    for (int field = 0; field < FIELDS; field++) {
        g_auto(GStrv) items = g_strsplit((const char *)words->pdata[field], ",", -1);
        for (char **item = items; *item; item++) {
            if (!read_item(field, *item, &cron->fields[field]))
                return img_fail(error, IMG_ERROR_INVALID,
                                "the schedule '%s': '%s' is not a valid %s, from %d to %d", text,
                                *item, FIELD[field].what, FIELD[field].low, FIELD[field].high);
        }
    }
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    if (img_cron_next(cron, utc, 0) < 0)
        return img_fail(error, IMG_ERROR_INVALID, "the schedule '%s' names a day that never comes",
                        text);
    return TRUE;
}

static gboolean has(const ImgCron *cron, int field, int value)
{
    return (cron->fields[field] >> value & 1) != 0;
}

gint64 img_cron_next(const ImgCron *cron, GTimeZone *zone, gint64 after)
{
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, 1, G_DATE_JANUARY, 1970);
    g_date_add_days(&date,
                    MAX(after / 86400 - 1, 0)); /* In no zone is it an earlier day than this. */
    for (int days = 0; days < SEARCH_DAYS; days++, g_date_add_days(&date, 1)) {
        int day_matches = has(cron, DAY, g_date_get_day(&date)) +
                          has(cron, WEEKDAY, (int)g_date_get_weekday(&date) % 7);
        if (!has(cron, MONTH, (int)g_date_get_month(&date)) ||
            day_matches < (cron->either_day ? 1 : 2))
            continue;
        for (int minutes = 0; minutes < 24 * 60; minutes++) {
            if (!has(cron, HOUR, minutes / 60) || !has(cron, MINUTE, minutes % 60))
                continue;
            g_autoptr(GDateTime) moment =
                g_date_time_new(zone, g_date_get_year(&date), g_date_get_month(&date),
                                g_date_get_day(&date), minutes / 60, minutes % 60, 0);
            if (moment && g_date_time_to_unix(moment) > after)
                return g_date_time_to_unix(moment);
        }
    }
    return -1;
}
