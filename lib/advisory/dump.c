#include "advisory/dump.h"

#include "core/secrets.h"
#include "core/text.h"
#include "files/disk.h"
#include "http/retry.h"
#include "http/url.h"

#include <archive.h>
#include <archive_entry.h>
#include <curl/curl.h>
#include <errno.h>
#include <sys/stat.h>

#define MEGABYTE G_GINT64_CONSTANT(1000000)

/* docs/advisories.md states the limits. */
enum { DOWNLOAD_LIMIT_MB = 4000, RECORD_LIMIT_MB = 32, SWELLING_LIMIT = 200 };
enum { REDIRECT_LIMIT = 5, STALL_LIMIT_S = 60, BLOCK = 1 << 16 };

typedef struct archive Archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_read_free)

void img_dump_free(ImgDump *dump)
{
    g_free(dump->place);
    g_free(dump->stamp);
    g_free(dump->path);
    g_clear_pointer(&dump->response, img_response_free);
    g_free(dump);
}

static ImgDump *open_file(const char *root, const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(root, folder, "all.zip", NULL);
    if (!g_file_test(root, G_FILE_TEST_IS_DIR))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "advisories: %s is not a folder; it should hold %s/all.zip", root,
                             folder);
    struct stat about;
    if (stat(path, &about) != 0) {
        if (errno == ENOENT)
            return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s is missing", path);
        img_disk_fail(error, "read", path);
        return NULL;
    }
    char *stamp = g_strdup_printf("%lld %llu %lld.%ld", (long long)about.st_size,
                                  (unsigned long long)about.st_ino, (long long)about.st_ctim.tv_sec,
                                  about.st_ctim.tv_nsec);
    return img_new(ImgDump, g_strdup(path), stamp, about.st_mtim.tv_sec * G_USEC_PER_SEC,
                   .path = g_strdup(path));
}

static ImgResponse *follow(ImgHttp *http, ImgTask *task, const char *first, GError **error)
{
    g_autofree char *url = g_strdup(first);
    for (int hops = 0;; hops++) {
        g_autoptr(ImgResponse) response = img_http_start(
            http, task, &(ImgRequest){.url = url, .stall_limit = STALL_LIMIT_S}, error);
        if (!response)
            return NULL;
        g_autofree char *next = img_url_resolve(url, img_response_header(response, "location"));
        const char *schemes = g_str_has_prefix(url, "https:") ? "https://.*" : "https?://.*";
        if (img_response_status(response) / 100 != 3 || hops == REDIRECT_LIMIT ||
            !img_text_matches(schemes, next))
            return g_steal_pointer(&response);
        img_text_assign(&url, next);
    }
}

static ImgDump *open_url(ImgHttp *http, ImgTask *task, const char *root, const char *folder,
                         GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(folder, ":", FALSE);
    g_autofree char *url = g_build_path("/", root, escaped, "all.zip", NULL);
    g_autoptr(ImgDump) dump = img_new(ImgDump, .place = img_secrets_hide(url));
    dump->response = follow(http, task, url, error);
    if (!dump->response) {
        g_prefix_error(error, "cannot get %s: ", dump->place);
        return NULL;
    }
    int status = img_response_status(dump->response);
    if (status == 404)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s is missing", dump->place);
    if (status != 200)
        return img_fail_null(
            error, img_retry_suits_status(status) ? IMG_ERROR_TRANSIENT : IMG_ERROR_UNAVAILABLE,
            "cannot get %s: the server answered %d", dump->place, status);

    const char *tag = img_response_header(dump->response, "etag"),
               *date = img_response_header(dump->response, "last-modified");
    if (tag || date)
        dump->stamp = g_strjoin(" ", img_text_or(tag, ""), img_text_or(date, ""),
                                img_response_header(dump->response, "content-length"), NULL);
    dump->written = date ? MAX(curl_getdate(date, NULL), 0) * G_USEC_PER_SEC : 0;
    return g_steal_pointer(&dump);
}

ImgDump *img_dump_open(ImgHttp *http, ImgTask *task, const char *root, const char *folder,
                       GError **error)
{
    if (strstr(root, "://"))
        return open_url(http, task, root, folder, error);
    return open_file(root, folder, error);
}

typedef struct {
    const ImgDump *dump;
    ImgTask *task;
    gint64 size;
} Download;

static gssize read_download(void *source, void *buffer, gsize size, GError **error)
{
    Download *download = source;
    gssize count = img_response_read(download->dump->response, buffer, size, error);
    download->size += MAX(count, 0);
    if (download->size <= DOWNLOAD_LIMIT_MB * MEGABYTE)
        return count;
    g_set_error(error, IMG_ERROR, IMG_ERROR_INVALID, "it is over the limit of %d MB",
                DOWNLOAD_LIMIT_MB);
    return -1;
}

static gboolean fail_damaged(Archive *zip, GError **error)
{
    return img_fail(error, IMG_ERROR_INVALID, "it is cut short, damaged or no zip (%s)",
                    img_text_or(archive_error_string(zip), "no reason is given"));
}

/* An entry's own word on its size counts for nothing. *@room is what the rest of the zip may take.
 */
static GBytes *read_entry(Archive *zip, const char *name, gint64 *room, GError **error)
{
    g_autoptr(GByteArray) content = g_byte_array_new();
    guint8 block[BLOCK];
    for (la_ssize_t count; (count = archive_read_data(zip, block, sizeof block)) != 0;) {
        if (count < 0) {
            fail_damaged(zip, error);
            return NULL;
        }
        g_byte_array_append(content, block, count);
        *room -= count;
        if (content->len > RECORD_LIMIT_MB * MEGABYTE)
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "%.200s unpacks past the limit of %d MB for one record", name,
                                 RECORD_LIMIT_MB);
        if (*room < 0)
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "it unpacks past the limit of %d times its own size",
                                 SWELLING_LIMIT);
    }
    return g_byte_array_free_to_bytes(g_steal_pointer(&content));
}

static gboolean take_entry(GBytes *content, const char *name, ImgRecordFunc take, void *data,
                           GError **error)
{
    /* macOS adds a file of that kind beside each one. */
    if (!g_str_has_suffix(name, ".json") || img_text_has("(^|/)\\._", name))
        return TRUE;
    g_autofree char *text =
        img_text_clean(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    g_autoptr(GBytes) clean = g_bytes_new_static(text, strlen(text));
    g_autoptr(json_t) record = img_json_parse(clean, name, IMG_ERROR_INVALID, error);
    if (!record)
        return FALSE;
    if (take(record, data, error))
        return TRUE;
    g_prefix_error(error, "%.200s: ", name);
    return FALSE;
}

/* The reader that seeks starts from the list at a zip's end, which one that is cut short lacks. */
static gboolean read_zip(const char *path, ImgTask *task, ImgRecordFunc take, void *data,
                         GError **error)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return img_disk_fail(error, "read", path);
    gint64 room = about.st_size * SWELLING_LIMIT + RECORD_LIMIT_MB * MEGABYTE;
    g_autoptr(Archive) zip = archive_read_new();
    archive_read_support_format_zip_seekable(zip);
    if (archive_read_open_filename(zip, path, BLOCK) != ARCHIVE_OK)
        return fail_damaged(zip, error);
    struct archive_entry *entry = NULL;
    for (int status; (status = archive_read_next_header(zip, &entry)) != ARCHIVE_EOF;) {
        if (status < ARCHIVE_WARN)
            return fail_damaged(zip, error);
        const char *name = img_text_or(archive_entry_pathname(entry), "?.json");
        g_autoptr(GBytes) content = read_entry(zip, name, &room, error);
        if (!content || !take_entry(content, name, take, data, error) ||
            !img_task_check(task, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean download_and_read(const ImgDump *dump, ImgTask *task, ImgRecordFunc take,
                                  void *data, GError **error)
{
    g_autoptr(ImgScratch) scratch = img_scratch_new(error);
    if (!scratch)
        return FALSE;
    g_autofree char *path = g_build_filename(scratch->path, "all.zip", NULL);
    if (!img_disk_write_stream(path, (ImgStream){read_download, &(Download){dump, task, 0}}, error))
        return FALSE;
    return read_zip(path, task, take, data, error);
}

gboolean img_dump_read(ImgDump *dump, ImgTask *task, ImgRecordFunc take, void *data, GError **error)
{
    img_task_say(task, IMG_EVENT_STEP, "read %s", dump->place);
    gboolean is_read = dump->path ? read_zip(dump->path, task, take, data, error)
                                  : download_and_read(dump, task, take, data, error);
    if (!is_read)
        g_prefix_error(error, "%s is refused: ", dump->place);
    return is_read;
}
