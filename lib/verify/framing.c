#include "verify/framing.h"

#include "core/text.h"
#include "core/units.h"

ImgFraming img_framing_start(void)
{
    g_autofree char *random = g_uuid_string_random();
    return (ImgFraming){.token = g_strconcat("imgctl-", random, NULL)};
}

void img_framing_clear(ImgFraming *framing)
{
    g_free(framing->token);
}

gboolean img_framing_take(ImgFraming *framing, const char *line, char **text)
{
    const char *start = strstr(line, framing->token);
    if (!start || start[strlen(framing->token)] != ':')
        return FALSE;
    g_auto(GStrv) parts = g_strsplit(start + strlen(framing->token) + 1, ":", 3);
    gint64 number = img_units_number(parts[0], -1);
    if (framing->is_broken || (number > 0 && number <= framing->taken))
        return TRUE;
    framing->is_broken = number != framing->taken + 1 || g_strv_length(parts) < 3 ||
                         img_units_number(parts[1], -1) != (gint64)strlen(parts[2]) ||
                         !img_text_matches("(?:[^\\\\]|\\\\.)*+", parts[2]);
    if (framing->is_broken)
        return TRUE;
    framing->taken++;
    *text = g_strcompress(parts[2]);
    return TRUE;
}
