#include "sync/shelter.h"

#include "core/text.h"
#include "files/disk.h"
#include "task/mutex.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_SIZE = 128 << 10 };

struct ImgShelter {
    char *path;
    json_t *members; /* An archive's: name -> {path, offset, size}. NULL for a folder. */
    ImgMutex members_mutex, writer_mutex;
    char *partial;
    int fd, claim_fd;
    struct archive *writer;
};

static void add_member(ImgShelter *shelter, const char *name, const char *path, gint64 offset,
                       gint64 size)
{
    IMG_LOCKED(&shelter->members_mutex);
    json_object_set_new(shelter->members, name,
                        json_pack("{ss sI sI}", "path", path, "offset", (json_int_t)offset, "size",
                                  (json_int_t)size));
}

static gboolean list_members(ImgShelter *shelter, GError **error)
{
    struct archive *reader = archive_read_new();
    archive_read_support_format_tar(reader);
    struct archive_entry *entry = NULL;
    int status = archive_read_open_filename(reader, shelter->path, BUFFER_SIZE);
    while (status == ARCHIVE_OK &&
           (status = archive_read_next_header(reader, &entry)) == ARCHIVE_OK) {
        const char *name = img_text_or(archive_entry_pathname(entry), "");
        if (archive_entry_filetype(entry) == AE_IFREG)
            add_member(shelter, name + (g_str_has_prefix(name, "./") ? 2 : 0), shelter->path,
                       archive_filter_bytes(reader, 0), archive_entry_size(entry));
    }
    if (status != ARCHIVE_EOF)
        g_set_error(error, IMG_ERROR, IMG_ERROR_INVALID,
                    "%s is not a whole, uncompressed tar archive: %s", shelter->path,
                    archive_error_string(reader));
    archive_read_free(reader);
    return status == ARCHIVE_EOF;
}

ImgShelter *img_shelter_open(const char *path, gboolean is_archive, GError **error)
{
    ImgShelter *shelter = g_new0(ImgShelter, 1);
    shelter->path = g_strdup(path);
    shelter->claim_fd = -1;
    shelter->members = is_archive ? json_object() : NULL;
    if (is_archive && g_file_test(path, G_FILE_TEST_EXISTS) && !list_members(shelter, error))
        g_clear_pointer(&shelter, img_shelter_free);
    return shelter;
}

static void release_claim(ImgShelter *shelter)
{
    if (shelter->claim_fd >= 0)
        close(shelter->claim_fd);
    shelter->claim_fd = -1;
}

void img_shelter_free(ImgShelter *shelter)
{
    if (!shelter)
        return;
    if (shelter->writer) {
        archive_write_free(shelter->writer);
        close(shelter->fd);
        unlink(shelter->partial);
    }
    release_claim(shelter);
    json_decref(shelter->members);
    g_free(shelter->partial);
    g_free(shelter->path);
    g_free(shelter);
}

json_t *img_shelter_find(ImgShelter *shelter, const char *name)
{
    if (shelter->members) {
        IMG_LOCKED(&shelter->members_mutex);
        return json_incref(json_object_get(shelter->members, name));
    }
    g_autofree char *path = g_build_filename(shelter->path, name, NULL);
    struct stat status;
    return stat(path, &status) == 0 ? json_pack("{ss si sI}", "path", path, "offset", 0, "size",
                                                (json_int_t)status.st_size)
                                    : NULL;
}

/* Makes a file with a name of its own beside @path. */
static int create_partial(const char *path, char **partial, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    *partial = g_strconcat(path, ".partial-XXXXXX", NULL);
    if (!img_disk_make_folder(folder, error))
        return -1;
    int fd = g_mkstemp_full(*partial, O_RDWR | O_CLOEXEC, 0666);
    return fd >= 0 || img_disk_fail(error, "write", path) ? fd : -1;
}

static gboolean pour(ImgStream content, int fd, struct archive *writer, const char *path,
                     GError **error)
{
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    gssize count = 0;
    while ((count = content.read(content.source, buffer, BUFFER_SIZE, error)) > 0) {
        errno = ENOSPC; /* What a short write means. */
        if ((writer ? archive_write_data(writer, buffer, count) : write(fd, buffer, count)) !=
            count)
            return img_disk_fail(error, "write", path);
    }
    return count == 0;
}

static gboolean commit(int fd, const char *partial, const char *path, GError **error)
{
    return (fsync(fd) == 0 && rename(partial, path) == 0) || img_disk_fail(error, "write", path);
}

static gboolean write_into_folder(const ImgShelter *shelter, const char *name, ImgStream content,
                                  GError **error)
{
    g_autofree char *path = g_build_filename(shelter->path, name, NULL);
    g_autofree char *beside = g_build_filename(shelter->path, ".imgctl",
                                               NULL); /* Readers expect only digests in blobs/. */
    g_autofree char *folder = g_path_get_dirname(path), *partial = NULL;
    int fd = img_disk_make_folder(folder, error) ? create_partial(beside, &partial, error) : -1;
    if (fd < 0)
        return FALSE;
    gboolean written = pour(content, fd, NULL, path, error) && commit(fd, partial, path, error);
    close(fd);
    unlink(partial);
    return written;
}

static void start_writer(ImgShelter *shelter)
{
    shelter->writer = archive_write_new();
    archive_write_set_format_pax_restricted(shelter->writer);
    archive_write_set_bytes_per_block(shelter->writer, 0);
    archive_write_open_fd(shelter->writer, shelter->fd);
}

static gboolean write_into_archive(ImgShelter *shelter, const char *name, ImgStream content,
                                   gint64 size, GError **error)
{
    IMG_LOCKED(&shelter->writer_mutex);
    if (!shelter->writer) {
        g_clear_pointer(&shelter->partial, g_free);
        shelter->fd = create_partial(shelter->path, &shelter->partial, error);
        if (shelter->fd < 0)
            return FALSE;
        start_writer(shelter);
    }
    off_t before = lseek(shelter->fd, 0, SEEK_CUR);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, size);
    gboolean begun = archive_write_header(shelter->writer, entry) == ARCHIVE_OK ||
                     img_disk_fail(error, "write", shelter->path);
    archive_entry_free(entry);
    off_t start = lseek(shelter->fd, 0, SEEK_CUR);
    if (begun && pour(content, -1, shelter->writer, shelter->path, error) &&
        (archive_write_finish_entry(shelter->writer) == ARCHIVE_OK ||
         img_disk_fail(error, "write", shelter->path))) {
        add_member(shelter, name, shelter->partial, start, size);
        return TRUE;
    }
    /* Tar has no table of contents, so a new writer can go on from where the entry began. */
    archive_write_fail(shelter->writer);
    archive_write_close(shelter->writer); /* Freeing alone leaks a writer that has failed. */
    archive_write_free(shelter->writer);
    if (ftruncate(shelter->fd, before) == 0)
        lseek(shelter->fd, before, SEEK_SET);
    start_writer(shelter);
    return FALSE;
}

gboolean img_shelter_write(ImgShelter *shelter, const char *name, ImgStream content, gint64 size,
                           GError **error)
{
    return shelter->members ? write_into_archive(shelter, name, content, size, error)
                            : write_into_folder(shelter, name, content, error);
}

typedef struct {
    const char *data;
    gsize left;
} Memory;

static gssize read_memory(void *source, void *buffer, gsize size, G_GNUC_UNUSED GError **error)
{
    Memory *memory = source;
    size = MIN(size, memory->left);
    memcpy(buffer, memory->data, size);
    memory->data += size;
    memory->left -= size;
    return (gssize)size;
}

gboolean img_shelter_write_bytes(ImgShelter *shelter, const char *name, const void *data,
                                 gsize size, GError **error)
{
    return img_shelter_write(shelter, name, (ImgStream){read_memory, &(Memory){data, size}},
                             (gint64)size, error);
}

gboolean img_shelter_claim(ImgShelter *shelter, GError **error)
{
    /* The lock is on a folder, since files are replaced. Some file systems have no such locks. */
    g_autofree char *folder =
        shelter->members ? g_path_get_dirname(shelter->path) : g_strdup(shelter->path);
    shelter->claim_fd = open(folder, O_RDONLY | O_CLOEXEC);
    if (shelter->claim_fd >= 0)
        flock(shelter->claim_fd, LOCK_EX);
    if (!shelter->members || !g_file_test(shelter->path, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autoptr(json_t) before = shelter->members;
    shelter->members = json_object();
    gboolean listed = list_members(shelter, error);
    img_json_each_member (before, name, member) {
        if (!img_json_is(member, "path", shelter->path))
            json_object_set(shelter->members, name, member);
    }
    return listed;
}

static gboolean replace_archive(ImgShelter *shelter, GError **error)
{
    g_autoptr(json_t) members = json_copy(shelter->members);
    g_autoptr(GMappedFile) old = NULL;
    img_json_each_member (members, name, member) {
        if (!img_json_is(member, "path", shelter->path))
            continue;
        old = old ? old : g_mapped_file_new(shelter->path, FALSE, error);
        if (!old || !img_shelter_write_bytes(shelter, name,
                                             g_mapped_file_get_contents(old) +
                                                 img_json_int(member, "offset"),
                                             img_json_int(member, "size"), error))
            return FALSE;
    }
    if (archive_write_close(shelter->writer) != ARCHIVE_OK)
        return img_disk_fail(error, "write", shelter->path);
    return commit(shelter->fd, shelter->partial, shelter->path, error);
}

gboolean img_shelter_finish(ImgShelter *shelter, GError **error)
{
    gboolean finished = !shelter->writer || replace_archive(shelter, error);
    release_claim(shelter);
    return finished;
}
