/* A store in a registry. A blob is put into it by a mount, if it allows one. */
#include "sync/store.h"

#include "core/units.h"
#include "http/retry.h"
#include "http/url.h"
#include "oci/ref.h"
#include "registry/registry.h"

#define OCTETS "Content-Type: application/octet-stream"

/* A larger blob is sent apart from the request that closes the upload, so that a token which runs
 * out meanwhile costs one small request and not the layer. */
enum {
    ONE_REQUEST_LIMIT = 1 << 20,
    ABANDON_LIMIT_S = 2,
    LOGINS_PER_CHUNK = 3,
    GHCR_CHUNK_LIMIT = 4 << 20,
    CLOSED_PER_TIMEOUT = 256 << 20 /* The bytes that a slow store moves in one `timeout`. */
};

static ImgList *get_tags(ImgStore *store, ImgTask *task, GError **error)
{
    return img_registry_tags(store->owner, task, store->name, error);
}

static char *get_digest(ImgStore *store, ImgTask *task, const char *version, gboolean *may_be_index,
                        GError **error)
{
    return img_registry_head(store->owner, task, store->name, version, may_be_index, error);
}

static ImgManifest *get_manifest(ImgStore *store, ImgTask *task, const char *version,
                                 GError **error)
{
    return img_registry_manifest(store->owner, task, store->name, version, error);
}

static GPtrArray *get_referrers(ImgStore *store, ImgTask *task, const char *digest, GError **error)
{
    return img_registry_referrers(store->owner, task, store->name, digest, error);
}

static ImgBlob *get_blob(ImgStore *store, ImgTask *task, const ImgDescriptor *descriptor,
                         GError **error)
{
    return img_blob_download(store->owner, task, store->name, descriptor, error);
}

static gboolean has_blob(ImgStore *store, ImgTask *task, const char *digest, GError **error)
{
    g_autofree char *path = g_strconcat("blobs/", digest, NULL);
    ImgCall call = {store->name, path, "pull,push", .request = {.method = "HEAD"}};
    g_autoptr(ImgResponse) response = img_registry_call(store->owner, task, &call, error);
    return response != NULL;
}

static gboolean put_manifest(ImgStore *store, ImgTask *task, const char *version,
                             const ImgManifest *manifest, gboolean *indexed, GError **error)
{
    return img_registry_put_manifest(store->owner, task, store->name, version, manifest, indexed,
                                     error);
}

typedef struct {
    ImgStore *store;
    ImgTask *task;
    const char *digest;
    gint64 size, chunk;
    char *location; /* Always the newest that the registry gave. */
    ImgRetry retry;
    int refusal; /* The status of the last answer, if it was not 2xx. */
} Upload;

/* Returns the status, or 0. */
static int send_call(Upload *upload, ImgCall call, GError **error)
{
    call.repository = upload->store->name;
    call.actions = "pull,push";
    call.retry = &upload->retry;
    call.refusal = &upload->refusal;
    upload->retry.unsent = FALSE;
    upload->refusal = 0;
    g_autoptr(ImgResponse) response =
        img_registry_call(upload->store->owner, upload->task, &call, error);
    if (!response)
        return 0;
    char *location =
        img_url_resolve(img_response_url(response), img_response_header(response, "location"));
    if (location) {
        g_free(upload->location);
        upload->location = location;
    }
    if (upload->chunk)
        upload->chunk =
            MAX(upload->chunk,
                img_units_number(img_response_header(response, "oci-chunk-min-length"), 0));
    return img_response_status(response);
}

/* 201 means that the blob is mounted, and 202 that an upload is open. */
static int begin(Upload *upload, const char *holder, GError **error)
{
    if (holder) {
        g_autoptr(GString) path = g_string_new("blobs/uploads/");
        img_url_add(path, "mount", upload->digest);
        img_url_add(path, "from", img_ref_path(holder));
        int status = send_call(
            upload,
            (ImgCall){.path = path->str, .also_pull = holder, .request = {.method = "POST"}}, NULL);
        if (status)
            return status;
    }
    ImgCall call = {.path = "blobs/uploads/", .request = {.method = "POST"}};
    if (!send_call(upload, call, error))
        return 0;
    return 202;
}

typedef struct {
    ImgStream whole;
    gint64 left;
} Chunk;

static gssize read_chunk(void *source, void *buffer, gsize size, GError **error)
{
    Chunk *chunk = source;
    gssize count =
        chunk->whole.read(chunk->whole.source, buffer, MIN((gint64)size, chunk->left), error);
    chunk->left -= MAX(count, 0);
    return count;
}

/* A login that runs out costs this chunk again, and not the blob. */
static gboolean send_chunk(Upload *upload, ImgBlob *blob, gint64 start, gint64 length,
                           GError **error)
{
    g_autofree char *range = NULL;
    if (upload->chunk)
        range = g_strdup_printf("Content-Range: %" G_GINT64_FORMAT "-%" G_GINT64_FORMAT, start,
                                start + length - 1);
    img_blob_mark(blob);
    for (int logins = 1;; logins++) {
        Chunk chunk = {img_blob_stream(blob), length};
        ImgRequest request = {"PATCH",
                              upload->location,
                              {OCTETS, range},
                              .stream = {read_chunk, &chunk},
                              .length = length};
        g_autoptr(GError) cause = NULL;
        if (send_call(upload, (ImgCall){.request = request}, &cause))
            return TRUE;
        if (!upload->retry.unsent || logins == LOGINS_PER_CHUNK)
            return img_pass_on(error, cause);
        img_blob_rewind(blob);
    }
}

/* Counts for itself what it has sent: ECR stores each chunk but may report a stale Range. */
static gboolean send_content(Upload *upload, ImgBlob *blob, GError **error)
{
    for (gint64 sent = 0; sent < upload->size;) {
        gint64 length = upload->chunk ? MIN(upload->chunk, upload->size - sent) : upload->size;
        if (send_chunk(upload, blob, sent, length, error)) {
            sent += length;
            continue;
        }
        /* At the start the offset cannot be wrong, so it is the size. */
        if (upload->refusal == 416 && sent == 0 && length > GHCR_CHUNK_LIMIT) {
            upload->chunk = GHCR_CHUNK_LIMIT;
            img_error_append(error,
                             "; it takes no piece this large, so set its `chunk_size` to 4MB "
                             "under `registries:` in the catalog");
        }
        return FALSE;
    }
    return TRUE;
}

static gboolean is_stored(const Upload *upload)
{
    return has_blob(upload->store, upload->task, upload->digest, NULL);
}

/* @call says how, and has the content if that has not been sent. */
static gboolean send_close(Upload *upload, ImgCall call, GError **error)
{
    g_autoptr(GString) url = g_string_new(upload->location);
    img_url_add(url, "digest", upload->digest);
    call.request.method = "PUT";
    call.request.url = url->str;
    call.request.headers[0] = OCTETS;
    return send_call(upload, call, error) != 0;
}

/* A registry on S3 copies the whole blob before it answers, and goes on with that if we or a proxy
 * hang up. So a larger blob gets longer, each try longer than the last, and a look comes first. */
static gboolean close_patiently(Upload *upload, GError **error)
{
    guint patience = 2 + (guint)(upload->size / CLOSED_PER_TIMEOUT);
    g_autoptr(GError) cause = NULL;
    ImgRetry retry = {0};
    do {
        if (retry.failures > 0 && is_stored(upload))
            return TRUE;
        ImgCall call = {.caller_retries = TRUE, .patience = patience * (retry.failures + 1)};
        if (send_close(upload, call, &cause))
            return TRUE;
        retry.asked = upload->retry.asked;
        upload->retry.asked = 0;
    } while (img_retry_again(&retry, upload->task, &cause));
    return img_pass_on(error, cause);
}

static gboolean fill_and_close(Upload *upload, ImgBlob *blob, GError **error)
{
    if (upload->size <= (upload->chunk ? MIN(upload->chunk, ONE_REQUEST_LIMIT) : ONE_REQUEST_LIMIT))
        return send_close(
            upload, (ImgCall){.request = {.stream = img_blob_stream(blob), .length = upload->size}},
            error);
    if (!send_content(upload, blob, error))
        return FALSE;
    return close_patiently(upload, error);
}

static void abandon(Upload *upload)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, ABANDON_LIMIT_S);
    ImgCall call = {upload->store->name, .actions = "pull,push",
                    .request = {"DELETE", .url = upload->location}};
    img_response_free(img_registry_call(upload->store->owner, task, &call, NULL));
}

static gboolean attempt(Upload *upload, const char *holder, ImgBlobSource source, void *data,
                        GError **error)
{
    g_clear_pointer(&upload->location, g_free);
    int status = begin(upload, holder, error);
    if (status == 0 || status == 201)
        return status == 201;
    if (!upload->location)
        return img_fail(error, IMG_ERROR_FAILED, "%s: it opened an upload without saying where",
                        upload->store->name);
    g_autoptr(ImgBlob) blob = source(data, error);
    if (blob && fill_and_close(upload, blob, error))
        return TRUE;
    /* The registry has lost the session, or disagrees about the offset: a new one may do. */
    if (blob && (strstr((*error)->message, "BLOB_UPLOAD_") || upload->refusal == 416))
        (*error)->code = IMG_ERROR_TRANSIENT;
    abandon(upload);
    return FALSE;
}

/* An attempt that fails beside others may have had too small a share of the line, so it is made
 * again among fewer, and does not count. */
static gboolean attempt_on_line(Upload *upload, const char *holder, ImgBlobSource source,
                                void *data, GError **error)
{
    if (upload->size <= ONE_REQUEST_LIMIT)
        return attempt(upload, holder, source, data, error);
    ImgLine *line = img_registry_line(upload->store->owner, upload->store->name, error);
    for (ImgLineTurn turn; line && img_line_enter(line, upload->task, &turn, error);) {
        g_autoptr(GError) cause = NULL;
        gboolean done = attempt(upload, holder, source, data, &cause);
        gboolean was_cut_off = img_error_is(cause, IMG_ERROR_TRANSIENT) && !upload->retry.unsent;
        gboolean is_narrower = img_line_leave(line, &turn, was_cut_off);
        if (done)
            return TRUE;
        if (!is_narrower || upload->retry.asked > 0)
            return img_pass_on(error, cause);
        img_task_say(upload->task, IMG_EVENT_STEP, "trying again with fewer uploads at once: %s",
                     cause->message);
        if (is_stored(upload))
            return TRUE;
    }
    return FALSE;
}

static gboolean put_blob(ImgStore *store, ImgTask *task, const ImgDescriptor *descriptor,
                         const char *holder, ImgBlobSource source, void *data, GError **error)
{
    Upload upload = {store, task, descriptor->digest, descriptor->size,
                     .chunk = img_registry_settings(store->owner, store->name)->chunk_size};
    g_autoptr(GError) cause = NULL;
    gboolean done = FALSE;
    do {
        /* An answer that was lost may have been a success. */
        done = upload.retry.failures > 0 && is_stored(&upload);
        if (!done)
            done = attempt_on_line(&upload, holder, source, data, &cause);
    } while (img_retry_again(&upload.retry, task, &cause));
    /* So may the last, if an upload was open. */
    if (!done && upload.location)
        done = is_stored(&upload);
    g_free(upload.location);
    if (!done)
        return img_pass_on(error, cause);
    return TRUE;
}

ImgStore *img_store_in_registry(ImgRegistry *registry, const char *repository)
{
    static const ImgStoreType type = {get_tags, get_digest, get_manifest, get_referrers,
                                      get_blob, has_blob,   put_blob,     put_manifest};
    return img_new(ImgStore, &type, g_strdup(repository), img_ref_host(repository),
                   img_registry_connections(registry, repository), .owner = registry);
}

void img_store_free(ImgStore *store)
{
    if (!store)
        return;
    g_free(store->name);
    g_free(store->host);
    g_free(store->prefix);
    g_free(store);
}
