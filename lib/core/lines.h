/* core/lines.h: cutting a stream into lines, wherever its pieces happen to end. */
#pragma once

#include <glib.h>

typedef void (*ImgLineFunc)(const char *line, void *data);

typedef struct {
    ImgLineFunc take; /* Gets each line, without its LF or CRLF. */
    void *data;
    gsize limit; /* A longer line is cut short. */
    GString *pending;
} ImgLines;

void img_lines_feed(ImgLines *lines, const char *bytes, gsize size);

/* Hands over a last line that has no end. */
void img_lines_finish(ImgLines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgLines, img_lines_finish)

/* Adds @line to @tail, which keeps only the last few, without secrets: enough to show why something
 * failed. */
void img_lines_keep_tail(GString *tail, const char *line);
