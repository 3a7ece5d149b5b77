#include "engine/frames.h"
#include "fuzz.h"

static void collect(const char *line, void *lines)
{
    g_string_append_printf(lines, "%s\n", line);
}

static char *read_in_pieces(const char *bytes, gsize size, gsize piece)
{
    GString *lines = g_string_new(NULL);
    ImgFrames frames = img_frames_start(collect, collect, lines);
    for (gsize at = 0; at < size; at += piece)
        img_frames_feed(bytes + at, MIN(piece, size - at), &frames);
    img_frames_finish(&frames);
    return g_string_free(lines, FALSE);
}

void fuzz(const char *text, gsize size)
{
    g_autofree char *whole = read_in_pieces(text, size, size),
                    *split = read_in_pieces(text, size, 3);
    g_assert_cmpstr(whole, ==, split);
}
