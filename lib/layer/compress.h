/* layer/compress.h: compressing a layer on several threads, in memory that does not grow with it.
 * The bytes are the same for any number of threads. */
#pragma once

#include "core/stream.h"
#include "oci/descriptor.h"
#include "task/task.h"

typedef struct {
    ImgCompression compression; /* gzip or zstd. */
    guint threads;
    ImgStream input; /* It fills every buffer but the last. */
    gint64 size;     /* Of all the input. */
    gboolean (*write)(const void *bytes, gsize size, void *data, GError **error);
    void *data;
} ImgCompress;

gboolean img_compress_run(ImgTask *task, const ImgCompress *job, GError **error);

/* The most that @size bytes can grow to. */
gint64 img_compress_bound(gint64 size);
