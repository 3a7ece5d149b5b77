/* core/stream.h: bytes that are pulled as they are needed. */
#pragma once

#include <glib.h>

typedef struct {
    /* Returns how many bytes it gave, 0 at the end, or -1 with @error set. */
    gssize (*read)(void *source, void *buffer, gsize size, GError **error);
    void *source;
} ImgStream;

/* Is lent a stream, and need not read all of it. */
typedef gboolean (*ImgStreamFunc)(ImgStream content, void *data, GError **error);

/* What is left of @stream, as far as about @limit bytes. */
char *img_stream_read_text(ImgStream stream, gsize limit, GError **error);
