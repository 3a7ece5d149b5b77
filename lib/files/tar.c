#include "files/tar.h"

#include "core/clock.h"
#include "files/content.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

enum { PIECE_SIZE = 1 << 16 };

/* libarchive pushes and the reader pulls, so each read has it write a little into @pending. */
struct ImgTar {
    const ImgFileSet *files;
    ImgList *paths;
    size_t next;
    struct archive *archive;
    GByteArray *pending;
    ImgContent *open; /* What is left of the present entry is in this file, or in @memory. */
    const char *memory;
    gsize memory_left;
    gboolean closed;
    gint64 now;
};

static la_ssize_t collect(G_GNUC_UNUSED struct archive *archive, void *data, const void *bytes,
                          size_t size)
{
    g_byte_array_append(data, bytes, size);
    return (la_ssize_t)size;
}

ImgTar *img_tar_new(const ImgFileSet *files)
{
    ImgTar *tar = g_new0(ImgTar, 1);
    tar->files = files;
    tar->paths = img_fileset_paths(files, "");
    tar->pending = g_byte_array_new();
    tar->archive = archive_write_new();
    tar->now = g_get_real_time() / G_USEC_PER_SEC * IMG_SECOND_NS;
    archive_write_set_format_pax(tar->archive); /* No other has fractions of a second. */
    archive_write_set_format_option(tar->archive, "pax", "hdrcharset",
                                    "BINARY"); /* In any locale. */
    archive_write_set_bytes_per_block(tar->archive, 0);
    archive_write_open(tar->archive, tar->pending, NULL, collect, NULL);
    return tar;
}

void img_tar_add_top(ImgTar *tar)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, "./");
    archive_entry_set_mode(entry, IMG_MODE_FOLDER);
    struct archive *plain = archive_write_new();
    archive_write_set_format_ustar(plain);
    archive_write_set_bytes_per_block(plain, 0);
    archive_write_open(plain, tar->pending, NULL, collect, NULL);
    archive_write_header(plain, entry);
    guint size = tar->pending->len;
    archive_write_free(plain);
    g_byte_array_set_size(tar->pending, size); /* Without that archive's end. */
    archive_entry_free(entry);
}

static gboolean begin_entry(ImgTar *tar, const char *path, GError **error)
{
    const ImgFile *file = img_fileset_get(tar->files, path);
    if (file->program) {
        tar->memory = g_bytes_get_data(file->program, &tar->memory_left);
    } else if (!file->text) {
        tar->open = img_content_open(file->origin, file->blob, error);
        if (!tar->open)
            return FALSE;
    } else if (S_ISREG(file->mode)) {
        tar->memory = file->text;
        tar->memory_left = strlen(file->text);
    }
    gint64 size = tar->open ? img_content_size(tar->open) : (gint64)tar->memory_left;
    struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_pathname(entry, path);
    archive_entry_set_mode(entry, file->mode);
    archive_entry_set_size(entry, size);
    gint64 mtime = file->mtime ? file->mtime : tar->now;
    archive_entry_set_mtime(entry, mtime / IMG_SECOND_NS, mtime % IMG_SECOND_NS);
    if (file->mode == IMG_MODE_LINK)
        archive_entry_copy_symlink(entry, file->text);
    int status = archive_write_header(tar->archive, entry);
    archive_entry_free(entry);
    if (status < ARCHIVE_WARN)
        return img_fail(error, IMG_ERROR_INVALID, "cannot pack %s: %s", path,
                        archive_error_string(tar->archive));
    return TRUE;
}

static gboolean continue_file(ImgTar *tar, GError **error)
{
    char buffer[PIECE_SIZE];
    ImgStream stream = img_content_stream(tar->open);
    gssize size = stream.read(stream.source, buffer, sizeof buffer, error);
    if (size > 0)
        archive_write_data(tar->archive, buffer, size);
    if (size == 0)
        g_clear_pointer(&tar->open, img_content_free);
    return size >= 0;
}

static void continue_memory(ImgTar *tar)
{
    gsize size = MIN(tar->memory_left, PIECE_SIZE);
    archive_write_data(tar->archive, tar->memory, size);
    tar->memory += size;
    tar->memory_left -= size;
}

static gboolean produce(ImgTar *tar, GError **error)
{
    if (tar->open)
        return continue_file(tar, error);
    if (tar->memory_left > 0) {
        continue_memory(tar);
        return TRUE;
    }
    if (tar->next < img_count(tar->paths))
        return begin_entry(tar, img_at(tar->paths, tar->next++), error);
    archive_write_close(tar->archive);
    tar->closed = TRUE;
    return TRUE;
}

static gssize tar_read(void *source, void *buffer, gsize size, GError **error)
{
    ImgTar *tar = source;
    while (tar->pending->len < size && !tar->closed) {
        if (!produce(tar, error))
            return -1;
    }
    size = MIN(size, tar->pending->len);
    memcpy(buffer, tar->pending->data, size);
    g_byte_array_remove_range(tar->pending, 0, size);
    return (gssize)size;
}

ImgStream img_tar_stream(ImgTar *tar)
{
    return (ImgStream){tar_read, tar};
}

void img_tar_free(ImgTar *tar)
{
    if (!tar)
        return;
    img_content_free(tar->open);
    if (!tar->closed)
        archive_write_fail(tar->archive); /* Or it would pad the open entry to its full size. */
    archive_write_close(tar->archive);    /* Freeing alone leaks a writer that has failed. */
    archive_write_free(tar->archive);
    g_byte_array_unref(tar->pending);
    img_array_free(tar->paths);
    g_free(tar);
}
