#include "core/lines.h"

#include "core/secrets.h"

enum { TAIL_LINES = 15, TAIL_LINE_WIDTH = 400 };

static void hand_over(ImgLines *lines)
{
    GString *line = lines->pending;
    if (line->len > 0 && line->str[line->len - 1] == '\r')
        g_string_truncate(line, line->len - 1);
    lines->take(line->str, lines->data);
    g_string_truncate(line, 0);
}

void img_lines_feed(ImgLines *lines, const char *bytes, gsize size)
{
    if (!lines->pending)
        lines->pending = g_string_new(NULL);
    while (size > 0) {
        const char *end = memchr(bytes, '\n', size);
        gsize length = end ? (gsize)(end - bytes) : size;
        g_string_append_len(lines->pending, bytes,
                            (gssize)MIN(length, lines->limit - lines->pending->len));
        if (!end)
            return;
        hand_over(lines);
        bytes += length + 1;
        size -= length + 1;
    }
}

void img_lines_finish(ImgLines *lines)
{
    if (!lines->pending)
        return;
    if (lines->pending->len > 0)
        hand_over(lines);
    g_string_free(g_steal_pointer(&lines->pending), TRUE);
}

void img_lines_keep_tail(GString *tail, const char *line)
{
    if (!*line)
        return;
    g_autofree char *hidden = img_secrets_hide(line);
    g_string_append_printf(tail, "%s%.*s", tail->len ? "\n" : "", TAIL_LINE_WIDTH, hidden);
    guint count = 0;
    for (const char *c = tail->str; (c = strchr(c, '\n')); c++)
        count++;
    if (count >= TAIL_LINES)
        g_string_erase(tail, 0, (gssize)strcspn(tail->str, "\n") + 1);
}
