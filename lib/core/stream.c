#include "core/stream.h"

char *img_stream_read_text(ImgStream stream, gsize limit, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char buffer[8192];
    gssize count = 0;
    while (text->len < limit &&
           (count = stream.read(stream.source, buffer, sizeof buffer, error)) > 0)
        g_string_append_len(text, buffer, count);
    return count < 0 ? NULL : g_string_free(g_steal_pointer(&text), FALSE);
}
