/* engine/frames.h: a container's log. Each frame is 8 bytes (the stream, then at 4 a big-endian
 * length) and that many bytes of output. */
#pragma once

#include "core/lines.h"
#include "core/stream.h"

typedef struct {
    ImgLines streams[2]; /* Standard output, and the rest, so that their lines do not mix. */
    /* If set, it gets all output in place of the streams. */
    void (*take_bytes)(gboolean is_error, const char *bytes, gsize size);
    guint8 header[8];
    gsize header_size, left;
} ImgFrames;

ImgFrames img_frames_start(ImgLineFunc take_output, ImgLineFunc take_errors, void *data);

/* An ImgFeedFunc, whose data is the ImgFrames. */
void img_frames_feed(const char *bytes, gsize size, void *data);

void img_frames_finish(ImgFrames *frames);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgFrames, img_frames_finish)

/* The caller sets its frames, and starts its state, whose second stream gets what is not standard
 * output. */
typedef struct {
    ImgStream frames;
    ImgFrames state;
} ImgFrameReader;

/* The bytes of standard output. */
ImgStream img_frames_output(ImgFrameReader *reader);
