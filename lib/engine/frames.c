#include "engine/frames.h"

enum { LINE_LIMIT = 16384 };

ImgFrames img_frames_start(ImgLineFunc take_output, ImgLineFunc take_errors, void *data)
{
    return (ImgFrames){.streams = {{take_output, data, .limit = LINE_LIMIT},
                                   {take_errors, data, .limit = LINE_LIMIT}}};
}

typedef enum { OUTPUT, ERRORS, HEADER } Part;

/* How many bytes the header, or the content, that is being read still lacks. */
static gsize count_lacking(const ImgFrames *frames)
{
    return frames->left > 0 ? frames->left : sizeof frames->header - frames->header_size;
}

/* Moves past @size bytes, which are no more than are lacking, and returns what they were. */
static Part advance(ImgFrames *frames, const char *bytes, gsize size)
{
    if (frames->left > 0) {
        frames->left -= size;
        return frames->header[0] == 1 ? OUTPUT : ERRORS;
    }
    memcpy(frames->header + frames->header_size, bytes, size);
    frames->header_size += size;
    if (frames->header_size == sizeof frames->header) {
        guint32 length = 0;
        memcpy(&length, frames->header + 4, sizeof length);
        frames->left = GUINT32_FROM_BE(length);
        frames->header_size = 0;
    }
    return HEADER;
}

void img_frames_feed(const char *bytes, gsize size, void *data)
{
    ImgFrames *frames = data;
    for (gsize used; size > 0; bytes += used, size -= used) {
        used = MIN(size, count_lacking(frames));
        Part part = advance(frames, bytes, used);
        if (part != HEADER && frames->take_bytes)
            frames->take_bytes(part == ERRORS, bytes, used);
        else if (part != HEADER)
            img_lines_feed(&frames->streams[part], bytes, used);
    }
}

void img_frames_finish(ImgFrames *frames)
{
    img_lines_finish(&frames->streams[0]);
    img_lines_finish(&frames->streams[1]);
}

static gssize read_output(void *source, void *buffer, gsize size, GError **error)
{
    ImgFrameReader *reader = source;
    for (;;) {
        gsize wanted = MIN(size, count_lacking(&reader->state));
        gssize count = reader->frames.read(reader->frames.source, buffer, wanted, error);
        if (count <= 0)
            return count;
        Part part = advance(&reader->state, buffer, count);
        if (part == OUTPUT)
            return count;
        if (part == ERRORS)
            img_lines_feed(&reader->state.streams[ERRORS], buffer, count);
    }
}

ImgStream img_frames_output(ImgFrameReader *reader)
{
    return (ImgStream){read_output, reader};
}
