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
