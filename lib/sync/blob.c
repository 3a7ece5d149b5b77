#include "sync/blob.h"

#include "core/digest.h"
#include "core/text.h"
#include "files/disk.h"
#include "http/retry.h"

#include <fcntl.h>
#include <unistd.h>

struct ImgBlob {
    ImgTask *task;
    const char *digest;
    gint64 size, position;
    ImgHasher *hasher;
    gint64 mark;
    ImgHasher *hasher_at_mark;
    void (*count)(gint64 bytes, void *data);
    void *count_data;

    int fd;          /* A file's, or -1. */
    ImgSpool *spool; /* May be NULL. */
    GBytes *content;
    gint64 offset;

    ImgRegistry *registry;
    const char *repository;
    ImgResponse *response;
    gint64 to_skip;
    ImgRetry retry;
    gint64 position_at_failure;
};

static ImgBlob *blob_new(ImgTask *task, const ImgDescriptor *descriptor)
{
    return img_new(ImgBlob, task, descriptor->digest, descriptor->size, .hasher = img_hasher_new(),
                   .fd = -1);
}

/* Asks the registry anew each time, since an object store's signed address may have run out. */
static gboolean request_rest(ImgBlob *blob, GError **error)
{
    g_autofree char *path = g_strconcat("blobs/", blob->digest, NULL);
    g_autofree char *range =
        blob->position ? g_strdup_printf("Range: bytes=%" G_GINT64_FORMAT "-", blob->position)
                       : NULL;
    blob->response = img_registry_call(
        blob->registry, blob->task,
        &(ImgCall){blob->repository, path, .request = {.headers = {range}}}, error);
    if (!blob->response)
        return FALSE;
    /* Ranges are optional, so the answer may start earlier than was asked. */
    g_auto(GStrv) given = img_text_capture("bytes ([0-9]{1,18})-.*",
                                           img_response_header(blob->response, "content-range"));
    gint64 start = given && img_response_status(blob->response) == 206
                       ? g_ascii_strtoll(given[0], NULL, 10)
                       : 0;
    blob->to_skip = blob->position - start;
    if (blob->to_skip < 0)
        return img_fail(error, IMG_ERROR_FAILED,
                        "%s: it sent another range of %s than was asked for", blob->repository,
                        blob->digest);
    return TRUE;
}

ImgBlob *img_blob_download(ImgRegistry *registry, ImgTask *task, const char *repository,
                           const ImgDescriptor *descriptor, GError **error)
{
    g_autoptr(ImgBlob) blob = blob_new(task, descriptor);
    blob->registry = registry;
    blob->repository = repository;
    if (!request_rest(blob, error))
        return NULL;
    return g_steal_pointer(&blob);
}

ImgBlob *img_blob_open(ImgTask *task, const char *path, gint64 offset,
                       const ImgDescriptor *descriptor, GError **error)
{
    g_autoptr(ImgBlob) blob = blob_new(task, descriptor);
    blob->fd = open(path, O_RDONLY | O_CLOEXEC);
    blob->offset = offset;
    if (blob->fd < 0) {
        img_disk_fail(error, "read", path);
        return NULL;
    }
    return g_steal_pointer(&blob);
}

ImgBlob *img_blob_from_stretch(ImgTask *task, ImgStretch stretch, const ImgDescriptor *descriptor)
{
    ImgBlob *blob = blob_new(task, descriptor);
    blob->spool = stretch.spool;
    blob->offset = stretch.offset;
    return blob;
}

ImgBlob *img_blob_from_bytes(ImgTask *task, GBytes *content, const ImgDescriptor *descriptor)
{
    ImgBlob *blob = blob_new(task, descriptor);
    blob->content = content;
    return blob;
}

static gssize read_response(ImgBlob *blob, void *buffer, gsize size, GError **error)
{
    while (blob->to_skip > 0) {
        gssize skipped =
            img_response_read(blob->response, buffer, MIN((gint64)size, blob->to_skip), error);
        if (skipped <= 0)
            return skipped;
        blob->to_skip -= skipped;
    }
    return img_response_read(blob->response, buffer, size, error);
}

static gssize read_download(ImgBlob *blob, void *buffer, gsize size, GError **error)
{
    g_autoptr(GError) cause = NULL;
    do {
        gssize count = -1;
        if (blob->response || request_rest(blob, &cause))
            count = read_response(blob, buffer, size, &cause);
        if (count >= 0)
            return count;
        g_clear_pointer(&blob->response, img_response_free);
        if (blob->position > blob->position_at_failure)
            blob->retry.failures = 0; /* Only attempts that bring nothing count against it. */
        blob->position_at_failure = blob->position;
    } while (img_retry_again(&blob->retry, blob->task, &cause));
    g_propagate_error(error, g_steal_pointer(&cause));
    return -1;
}

static gssize read_file(ImgBlob *blob, void *buffer, gsize size, GError **error)
{
    if (!img_task_check(blob->task, error))
        return -1;
    if (blob->content) {
        memcpy(buffer, (const char *)g_bytes_get_data(blob->content, NULL) + blob->position, size);
        return (gssize)size;
    }
    if (blob->spool) {
        ImgStretch rest = {blob->spool, blob->offset + blob->position, (gint64)size};
        return img_stretch_stream(&rest).read(&rest, buffer, size, error);
    }
    gssize count = pread(blob->fd, buffer, size, blob->offset + blob->position);
    if (count < 0)
        img_disk_fail(error, "read", blob->digest);
    return count;
}

static gssize read_verified(void *source, void *buffer, gsize size, GError **error)
{
    ImgBlob *blob = source;
    size = MIN((gint64)size, blob->size - blob->position);
    if (size == 0)
        return 0;
    gssize count = blob->registry ? read_download(blob, buffer, size, error)
                                  : read_file(blob, buffer, size, error);
    if (count < 0)
        return -1;
    img_hasher_add(blob->hasher, buffer, count);
    g_autofree char *actual =
        count == 0 || blob->position + count == blob->size ? img_hasher_finish(blob->hasher) : NULL;
    if (actual && (count == 0 || !img_text_is(actual, blob->digest))) {
        g_set_error(error, IMG_ERROR, IMG_ERROR_FAILED,
                    "the source's blob %s is corrupt: its content has another digest or size",
                    blob->digest);
        return -1;
    }
    blob->position += count;
    if (blob->count)
        blob->count(count, blob->count_data);
    return count;
}

ImgStream img_blob_stream(ImgBlob *blob)
{
    return (ImgStream){read_verified, blob};
}

void img_blob_mark(ImgBlob *blob)
{
    blob->mark = blob->position;
    img_hasher_free(blob->hasher_at_mark);
    blob->hasher_at_mark = img_hasher_copy(blob->hasher);
}

void img_blob_rewind(ImgBlob *blob)
{
    if (blob->count)
        blob->count(blob->mark - blob->position, blob->count_data);
    blob->position = blob->mark;
    img_hasher_free(blob->hasher);
    blob->hasher = img_hasher_copy(blob->hasher_at_mark);
    g_clear_pointer(&blob->response, img_response_free);
}

void img_blob_watch(ImgBlob *blob, void (*count)(gint64 bytes, void *data), void *data)
{
    blob->count = count;
    blob->count_data = data;
}

void img_blob_free(ImgBlob *blob)
{
    if (!blob)
        return;
    if (blob->count && blob->position < blob->size)
        blob->count(-blob->position, blob->count_data);
    if (blob->fd >= 0)
        close(blob->fd);
    img_response_free(blob->response);
    img_hasher_free(blob->hasher);
    img_hasher_free(blob->hasher_at_mark);
    g_free(blob);
}
