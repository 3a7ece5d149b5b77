#include "sync/layoutfiles.h"

#include "core/map.h"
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

struct ImgLayoutFiles {
    char *path;
    ImgMap *members; /* An archive's: name -> ImgExtent. NULL for a folder. */
    ImgMutex members_mutex, writer_mutex;
    char *partial;
    int fd, claim_fd;
    struct archive *writer;
};

static ImgExtent *extent_new(const char *path, gint64 offset, gint64 size)
{
    return img_new(ImgExtent, g_strdup(path), offset, size);
}

void img_extent_free(ImgExtent *extent)
{
    g_free(extent->path);
    g_free(extent);
}

static void add_member(ImgLayoutFiles *files, const char *name, const char *path, gint64 offset,
                       gint64 size)
{
    IMG_LOCKED(&files->members_mutex);
    img_map_put(files->members, name, extent_new(path, offset, size));
}

static gboolean list_members(ImgLayoutFiles *files, GError **error)
{
    struct archive *reader = archive_read_new();
    archive_read_support_format_tar(reader);
    struct archive_entry *entry = NULL;
    int status = archive_read_open_filename(reader, files->path, BUFFER_SIZE);
    while (status == ARCHIVE_OK &&
           (status = archive_read_next_header(reader, &entry)) == ARCHIVE_OK) {
        const char *name = img_text_or(archive_entry_pathname(entry), "");
        if (archive_entry_filetype(entry) == AE_IFREG)
            add_member(files, name + (g_str_has_prefix(name, "./") ? 2 : 0), files->path,
                       archive_filter_bytes(reader, 0), archive_entry_size(entry));
    }
    if (status != ARCHIVE_EOF)
        g_set_error(error, IMG_ERROR, IMG_ERROR_INVALID,
                    "%s is not a whole, uncompressed tar archive: %s", files->path,
                    archive_error_string(reader));
    archive_read_free(reader);
    return status == ARCHIVE_EOF;
}

ImgLayoutFiles *img_layoutfiles_open(const char *path, gboolean is_archive, GError **error)
{
    ImgLayoutFiles *files = img_new(ImgLayoutFiles, .path = g_strdup(path), .claim_fd = -1,
                                    .members = is_archive ? img_map_new_of(img_extent_free) : NULL);
    if (is_archive && g_file_test(path, G_FILE_TEST_EXISTS) && !list_members(files, error))
        g_clear_pointer(&files, img_layoutfiles_free);
    return files;
}

static void release_claim(ImgLayoutFiles *files)
{
    if (files->claim_fd >= 0)
        close(files->claim_fd);
    files->claim_fd = -1;
}

void img_layoutfiles_free(ImgLayoutFiles *files)
{
    if (!files)
        return;
    if (files->writer) {
        archive_write_free(files->writer);
        close(files->fd);
        unlink(files->partial);
    }
    release_claim(files);
    img_map_free(files->members);
    g_free(files->partial);
    g_free(files->path);
    g_free(files);
}

ImgExtent *img_layoutfiles_find(ImgLayoutFiles *files, const char *name)
{
    if (files->members) {
        IMG_LOCKED(&files->members_mutex);
        const ImgExtent *member = img_map_find(files->members, name);
        return member ? extent_new(member->path, member->offset, member->size) : NULL;
    }
    g_autofree char *path = g_build_filename(files->path, name, NULL);
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    return extent_new(path, 0, status.st_size);
}

/* Makes a file with a name of its own beside @path. */
static int create_partial(const char *path, char **partial, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    *partial = g_strconcat(path, ".partial-XXXXXX", NULL);
    if (!img_disk_make_folder(folder, error))
        return -1;
    int fd = g_mkstemp_full(*partial, O_RDWR | O_CLOEXEC, 0666);
    if (fd < 0)
        img_disk_fail(error, "write", path);
    return fd;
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
    if (fsync(fd) != 0 || rename(partial, path) != 0)
        return img_disk_fail(error, "write", path);
    return TRUE;
}

static gboolean write_into_folder(const ImgLayoutFiles *files, const char *name, ImgStream content,
                                  GError **error)
{
    g_autofree char *path = g_build_filename(files->path, name, NULL);
    g_autofree char *beside =
        g_build_filename(files->path, ".imgctl", NULL); /* Readers expect only digests in blobs/. */
    g_autofree char *folder = g_path_get_dirname(path), *partial = NULL;
    if (!img_disk_make_folder(folder, error))
        return FALSE;
    int fd = create_partial(beside, &partial, error);
    if (fd < 0)
        return FALSE;
    gboolean written = pour(content, fd, NULL, path, error);
    if (written)
        written = commit(fd, partial, path, error);
    close(fd);
    unlink(partial);
    return written;
}

static void start_writer(ImgLayoutFiles *files)
{
    files->writer = archive_write_new();
    archive_write_set_format_pax_restricted(files->writer);
    archive_write_set_bytes_per_block(files->writer, 0);
    archive_write_open_fd(files->writer, files->fd);
}

static gboolean write_into_archive(ImgLayoutFiles *files, const char *name, ImgStream content,
                                   gint64 size, GError **error)
{
    IMG_LOCKED(&files->writer_mutex);
    if (!files->writer) {
        g_clear_pointer(&files->partial, g_free);
        files->fd = create_partial(files->path, &files->partial, error);
        if (files->fd < 0)
            return FALSE;
        start_writer(files);
    }
    off_t before = lseek(files->fd, 0, SEEK_CUR);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, size);
    gboolean begun = archive_write_header(files->writer, entry) == ARCHIVE_OK;
    if (!begun)
        img_disk_fail(error, "write", files->path);
    archive_entry_free(entry);
    off_t start = lseek(files->fd, 0, SEEK_CUR);
    if (begun && pour(content, -1, files->writer, files->path, error) &&
        (archive_write_finish_entry(files->writer) == ARCHIVE_OK ||
         img_disk_fail(error, "write", files->path))) {
        add_member(files, name, files->partial, start, size);
        return TRUE;
    }
    /* Tar has no table of contents, so a new writer can go on from where the entry began. */
    archive_write_fail(files->writer);
    archive_write_close(files->writer); /* Freeing alone leaks a writer that has failed. */
    archive_write_free(files->writer);
    if (ftruncate(files->fd, before) == 0)
        lseek(files->fd, before, SEEK_SET);
    start_writer(files);
    return FALSE;
}

gboolean img_layoutfiles_write(ImgLayoutFiles *files, const char *name, ImgStream content,
                               gint64 size, GError **error)
{
    if (files->members)
        return write_into_archive(files, name, content, size, error);
    return write_into_folder(files, name, content, error);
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

gboolean img_layoutfiles_write_bytes(ImgLayoutFiles *files, const char *name, const void *data,
                                     gsize size, GError **error)
{
    return img_layoutfiles_write(files, name, (ImgStream){read_memory, &(Memory){data, size}},
                                 (gint64)size, error);
}

gboolean img_layoutfiles_claim(ImgLayoutFiles *files, GError **error)
{
    /* The lock is on a folder, since files are replaced. Some file systems have no such locks. */
    g_autofree char *folder =
        files->members ? g_path_get_dirname(files->path) : g_strdup(files->path);
    files->claim_fd = open(folder, O_RDONLY | O_CLOEXEC);
    if (files->claim_fd >= 0)
        flock(files->claim_fd, LOCK_EX);
    if (!files->members || !g_file_test(files->path, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autoptr(ImgMap) before = files->members;
    files->members = img_map_new_of(img_extent_free);
    gboolean listed = list_members(files, error);
    img_map_each (before, pair) {
        const ImgExtent *member = pair->item;
        if (!img_text_is(member->path, files->path))
            add_member(files, pair->key, member->path, member->offset, member->size);
    }
    return listed;
}

static gboolean replace_archive(ImgLayoutFiles *files, GError **error)
{
    g_autoptr(GMappedFile) old = NULL;
    img_map_each (files->members, pair) {
        const ImgExtent *member = pair->item;
        if (!img_text_is(member->path, files->path))
            continue;
        if (!old)
            old = g_mapped_file_new(files->path, FALSE, error);
        if (!old)
            return FALSE;
        const char *bytes = g_mapped_file_get_contents(old) + member->offset;
        if (!img_layoutfiles_write_bytes(files, pair->key, bytes, member->size, error))
            return FALSE;
    }
    if (archive_write_close(files->writer) != ARCHIVE_OK)
        return img_disk_fail(error, "write", files->path);
    return commit(files->fd, files->partial, files->path, error);
}

gboolean img_layoutfiles_finish(ImgLayoutFiles *files, GError **error)
{
    gboolean finished = TRUE;
    if (files->writer)
        finished = replace_archive(files, error);
    release_claim(files);
    return finished;
}
