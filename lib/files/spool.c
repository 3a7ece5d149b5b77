#include "files/spool.h"

#include "core/text.h"
#include "task/mutex.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

struct ImgSpool {
    int fd;
    _Atomic gint64 size;

    /* Of a lazy one. */
    ImgSpoolFunc make;
    void *data;
    ImgMutex mutex;
    ImgSpool *made;
};

static const char *folder(void)
{
    return img_text_or(g_getenv("TMPDIR"), "/var/tmp");
}

static gboolean fail(GError **error)
{
    return img_fail(error, IMG_ERROR_UNAVAILABLE,
                    "cannot keep an image's files in %s: %s; TMPDIR names another folder", folder(),
                    g_strerror(errno));
}

ImgSpool *img_spool_new(GError **error)
{
    g_autofree char *path = g_build_filename(folder(), "imgctl-spool-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0) {
        fail(error);
        return NULL;
    }
    unlink(path);
    return img_new(ImgSpool, .fd = fd);
}

ImgSpool *img_spool_of_file(int fd)
{
    return img_new(ImgSpool, fd, .size = lseek(fd, 0, SEEK_END));
}

ImgSpool *img_spool_new_lazy(ImgSpoolFunc make, void *data)
{
    return img_new(ImgSpool, .fd = -1, .make = make, .data = data);
}

gboolean img_spool_fill(ImgSpool *spool, GError **error)
{
    if (!spool->make)
        return TRUE;
    IMG_LOCKED(&spool->mutex);
    if (!spool->made)
        spool->made = spool->make(spool->data, error);
    return spool->made != NULL;
}

void img_spool_free(ImgSpool *spool)
{
    if (!spool)
        return;
    if (spool->fd >= 0)
        close(spool->fd);
    img_spool_free(spool->made);
    g_free(spool->data);
    g_free(spool);
}

gint64 img_spool_reserve(ImgSpool *spool, gint64 size)
{
    return atomic_fetch_add(&spool->size, size);
}

void img_spool_discard(ImgSpool *spool, gint64 offset, gint64 size)
{
    (void)fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
}

void img_spool_start_flush(ImgSpool *spool)
{
    (void)sync_file_range(spool->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

gint64 img_spool_size(const ImgSpool *spool)
{
    return spool->size;
}

gboolean img_spool_write(ImgSpool *spool, gint64 offset, const void *data, gsize size,
                         GError **error)
{
    errno = ENOSPC; /* What a short write means. */
    if (pwrite(spool->fd, data, size, offset) != (gssize)size)
        return fail(error);
    return TRUE;
}

static gboolean read_at(ImgSpool *spool, gint64 offset, void *buffer, gsize size, GError **error)
{
    if (!img_spool_fill(spool, error))
        return FALSE;
    errno = EIO;
    if (pread((spool->make ? spool->made : spool)->fd, buffer, size, offset) != (gssize)size)
        return fail(error);
    return TRUE;
}

gboolean img_spool_add(ImgSpool *spool, GBytes *bytes, ImgStretch *stretch, GError **error)
{
    gint64 size = (gint64)g_bytes_get_size(bytes);
    *stretch = (ImgStretch){spool, img_spool_reserve(spool, size), size};
    return img_spool_write(spool, stretch->offset, g_bytes_get_data(bytes, NULL), size, error);
}

gboolean img_spool_append(ImgSpool *spool, ImgStream content, ImgStretch *stretch, GError **error)
{
    *stretch = (ImgStretch){spool, spool->size, 0};
    char buffer[1 << 17];
    gssize count = 0;
    while ((count = content.read(content.source, buffer, sizeof buffer, error)) > 0) {
        if (!img_spool_write(spool, img_spool_reserve(spool, count), buffer, count, error))
            return FALSE;
        stretch->size += count;
    }
    return count == 0;
}

static gssize read_stretch(void *source, void *buffer, gsize size, GError **error)
{
    ImgStretch *rest = source;
    gssize count = MIN((gint64)size, rest->size);
    if (count > 0 && !read_at(rest->spool, rest->offset, buffer, count, error))
        return -1;
    rest->offset += count;
    rest->size -= count;
    return count;
}

ImgStream img_stretch_stream(ImgStretch *rest)
{
    return (ImgStream){read_stretch, rest};
}

GBytes *img_stretch_load(ImgStretch stretch, GError **error)
{
    gsize size = stretch.size;
    g_autofree char *bytes = g_malloc(size + 1);
    bytes[size] = '\0';
    if (read_stretch(&stretch, bytes, size, error) < 0)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}
