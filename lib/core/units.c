#include "core/units.h"

#include "core/text.h"

gint64 img_units_seconds(const char *text, gint64 otherwise)
{
    static const char units[] = "smhdw";
    static const gint64 seconds[] = {1, 60, 3600, 86400, 604800};
    g_auto(GStrv) parts = img_text_capture("([0-9]{1,7}) ?([smhdw]?)", text);
    if (!parts)
        return otherwise;
    return g_ascii_strtoll(parts[0], NULL, 10) *
           seconds[strcspn(units, img_text_or(parts[1], "s"))];
}

gint64 img_units_number(const char *text, gint64 otherwise)
{
    g_auto(GStrv) parts = img_text_capture("([0-9]{1,9}) ?(?:([KMG])i?B?)?", text);
    if (!parts)
        return otherwise;
    return g_ascii_strtoll(parts[0], NULL, 10)
           << (10 * strcspn("-KMG", img_text_or(parts[1], "-")));
}

char *img_units_duration(gint64 seconds)
{
    int s = (int)CLAMP(seconds, 0, G_MAXINT);
    if (s < 60)
        return g_strdup_printf("%ds", s);
    if (s < 3600)
        return g_strdup_printf("%dm%02ds", s / 60, s % 60);
    if (s < 2 * 86400)
        return g_strdup_printf("%dh%02dm", s / 3600, s / 60 % 60);
    return g_strdup_printf("%dd", s / 86400);
}

char *img_units_size(gint64 bytes)
{
    /* GLib parts the two words with a space that does not break, which would upset a table. */
    g_autofree char *text = g_format_size(bytes);
    return g_str_to_ascii(text, "C");
}
