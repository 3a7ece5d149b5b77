/* sync/blob.h: one blob, verified as it streams. */
#pragma once

#include "files/spool.h"
#include "registry/client.h"

typedef struct ImgBlob ImgBlob;

/* Starts downloading what @descriptor names. A broken download resumes where it stopped. */
ImgBlob *img_blob_download(ImgRegistry *registry, ImgTask *task, const char *repository,
                           const ImgDescriptor *descriptor, GError **error);

/* The blob that lies at @offset in the file at @path. */
ImgBlob *img_blob_open(ImgTask *task, const char *path, gint64 offset,
                       const ImgDescriptor *descriptor, GError **error);

/* The blob that is all of @stretch. */
ImgBlob *img_blob_from_stretch(ImgTask *task, ImgStretch stretch, const ImgDescriptor *descriptor);

/* The blob that is @content, which it borrows. */
ImgBlob *img_blob_from_bytes(ImgTask *task, GBytes *content, const ImgDescriptor *descriptor);

/* The last bytes are given only if all had the right digest, so no reader can finish a bad copy. */
ImgStream img_blob_stream(ImgBlob *blob);

/* Remembers how far the stream has been read. */
void img_blob_mark(ImgBlob *blob);

/* Makes the stream go on from where it was at img_blob_mark(). */
void img_blob_rewind(ImgBlob *blob);

/* Has @count called with the size of each piece, and at img_blob_free() with minus their sum if the
 * blob was not read to its end. */
void img_blob_watch(ImgBlob *blob, void (*count)(gint64 bytes, void *data), void *data);

void img_blob_free(ImgBlob *blob);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgBlob, img_blob_free)
