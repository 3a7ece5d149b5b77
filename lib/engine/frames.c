#include "engine/frames.h"

enum { LINE_LIMIT = 16384 };

ImgFrames img_frames_start(ImgLineFunc take_output, ImgLineFunc take_errors, void *data)
{
    return (ImgFrames){.streams = {{take_output, data, .limit = LINE_LIMIT},
                                   {take_errors, data, .limit = LINE_LIMIT}}};
}

void img_frames_feed(const char *bytes, gsize size, void *data)
{
    ImgFrames *frames = data;
    while (size > 0) {
        gsize used = 1;
        if (frames->left > 0) {
            used = MIN(size, frames->left);
            if (frames->take_bytes)
                frames->take_bytes(frames->header[0] != 1, bytes, used);
            else
                img_lines_feed(&frames->streams[frames->header[0] != 1], bytes, used);
            frames->left -= used;
        } else {
            frames->header[frames->header_size++] = (guint8)*bytes;
        }
        if (frames->header_size == sizeof frames->header) {
            guint32 length = 0;
            memcpy(&length, frames->header + 4, sizeof length);
            frames->left = GUINT32_FROM_BE(length);
            frames->header_size = 0;
        }
        bytes += used;
        size -= used;
    }
}

void img_frames_finish(ImgFrames *frames)
{
    img_lines_finish(&frames->streams[0]);
    img_lines_finish(&frames->streams[1]);
}

/* Returns 1, or 0 at the end, or -1. */
static gssize read_header(ImgFrameReader *reader, GError **error)
{
    struct {
        guint8 stream[4];
        guint32 length;
    } header;
    for (gsize filled = 0; filled < sizeof header;) {
        gssize count = reader->frames.read(reader->frames.source, (char *)&header + filled,
                                           sizeof header - filled, error);
        if (count <= 0)
            return count;
        filled += count;
    }
    reader->is_output = header.stream[0] == 1;
    reader->left = GUINT32_FROM_BE(header.length);
    return 1;
}

static gssize read_output(void *source, void *buffer, gsize size, GError **error)
{
    ImgFrameReader *reader = source;
    for (;;) {
        while (reader->left == 0) {
            gssize found = read_header(reader, error);
            if (found <= 0)
                return found;
        }
        gssize count =
            reader->frames.read(reader->frames.source, buffer, MIN(size, reader->left), error);
        reader->left -= MAX(count, 0);
        if (count <= 0 || reader->is_output)
            return count;
        if (reader->errors->len < LINE_LIMIT)
            g_string_append_len(reader->errors, buffer, count);
    }
}

ImgStream img_frames_output(ImgFrameReader *reader)
{
    return (ImgStream){read_output, reader};
}
