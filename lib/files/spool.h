/* files/spool.h: room on disk for what is too large for memory. It is a file with no name, so it is
 * gone when its process is, however that ends. Threads may share it. */
#pragma once

#include "core/error.h"
#include "core/stream.h"

typedef struct ImgSpool ImgSpool;

/* In $TMPDIR, else in /var/tmp, since /tmp may be memory. */
ImgSpool *img_spool_new(GError **error);

/* All of the file that @fd has open. It takes @fd. */
ImgSpool *img_spool_of_file(int fd);

/* One that can only be read, and has the bytes of the spool that @make returns. That is called at
 * the first read, and again for as long as it fails. It takes @data, a block of memory. */
typedef ImgSpool *(*ImgSpoolFunc)(void *data, GError **error);
ImgSpool *img_spool_new_lazy(ImgSpoolFunc make, void *data);

/* Has a lazy spool fetch its bytes now. */
gboolean img_spool_fill(ImgSpool *spool, GError **error);

void img_spool_free(ImgSpool *spool); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgSpool, img_spool_free)

/* Returns the offset of @size bytes that are the caller's. What is never written takes no room. */
gint64 img_spool_reserve(ImgSpool *spool, gint64 size);

/* Gives the disk back what was written at @offset. */
void img_spool_discard(ImgSpool *spool, gint64 offset, gint64 size);

/* Starts writing to the disk what is only in the page cache, and does not wait. */
void img_spool_start_flush(ImgSpool *spool);

/* All that has been reserved. */
gint64 img_spool_size(const ImgSpool *spool);

/* Writes all @size bytes, or fails with IMG_ERROR_UNAVAILABLE. */
gboolean img_spool_write(ImgSpool *spool, gint64 offset, const void *data, gsize size,
                         GError **error);

/* A stretch of a spool. */
typedef struct {
    ImgSpool *spool; /* Borrowed. */
    gint64 offset, size;
} ImgStretch;

gboolean img_spool_add(ImgSpool *spool, GBytes *bytes, ImgStretch *stretch, GError **error);

/* Writes all of @content at the end. Meanwhile no other thread may reserve. */
gboolean img_spool_append(ImgSpool *spool, ImgStream content, ImgStretch *stretch, GError **error);

/* Reading uses *@rest up. */
ImgStream img_stretch_stream(ImgStretch *rest);

/* Its bytes, with a NUL after them. */
GBytes *img_stretch_load(ImgStretch stretch, GError **error);
