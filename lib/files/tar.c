#include "files/tar.h"

#include "core/text.h"
#include "files/disk.h"
#include "files/git.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>
#include <sys/stat.h>

/* libarchive pushes and the reader pulls, so each read has it write a little into @pending. */
struct ImgTar {
    const ImgFileSet *files;
    json_t *paths;
    size_t next;
    struct archive *archive;
    GByteArray *pending;
    FILE *open;
    const ImgFile *open_file;
    gint64 left;
    gboolean closed;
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
    archive_write_set_format_gnutar(tar->archive); /* Takes long names as bytes, in any locale. */
    archive_write_set_bytes_per_block(tar->archive, 0);
    archive_write_open(tar->archive, tar->pending, NULL, collect, NULL);
    return tar;
}

static gboolean begin_entry(ImgTar *tar, const char *path, GError **error)
{
    const ImgFile *file = img_fileset_get(tar->files, path);
    gint64 size = S_ISREG(file->mode) && file->text ? (gint64)strlen(file->text) : 0;
    if (file->program) {
        gsize length = 0;
        const void *bytes = g_bytes_get_data(file->program, &length);
        tar->open = fmemopen((void *)bytes, length, "r");
        if (!tar->open)
            return img_disk_fail(error, "read", path);
        tar->open_file = file;
        tar->left = size = (gint64)length;
    } else if (!file->text) {
        struct stat status;
        tar->open = fopen(file->origin, "rbe");
        if (!tar->open || fstat(fileno(tar->open), &status) != 0)
            return img_disk_fail(error, "read", file->origin);
        tar->open_file = file;
        tar->left = size = status.st_size;
    }
    struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_pathname(entry, path);
    archive_entry_set_mode(entry, file->mode);
    archive_entry_set_size(entry, size);
    if (file->mode == IMG_MODE_LINK)
        archive_entry_copy_symlink(entry, file->text);
    int status = archive_write_header(tar->archive, entry);
    archive_entry_free(entry);
    if (status < ARCHIVE_WARN)
        return img_fail(error, IMG_ERROR_INVALID, "cannot pack %s: %s", path,
                        archive_error_string(tar->archive));
    if (file->text && size > 0)
        archive_write_data(tar->archive, file->text, size);
    return TRUE;
}

static gboolean continue_entry(ImgTar *tar, GError **error)
{
    char buffer[1 << 16];
    size_t size = fread(buffer, 1, MIN((gint64)sizeof buffer, tar->left), tar->open);
    archive_write_data(tar->archive, buffer, size);
    tar->left -= (gint64)size;
    if (size > 0 && tar->left > 0)
        return TRUE;
    (void)fclose(g_steal_pointer(&tar->open));
    if (tar->open_file->program)
        return TRUE;
    /* Keys are made of the blob ids, so other content must not go out under them. */
    g_autofree char *blob = tar->left == 0 ? img_git_file_id(tar->open_file->origin, NULL) : NULL;
    return img_text_is(blob, tar->open_file->blob) ||
           img_fail(error, IMG_ERROR_INVALID, "%s has changed since this run began; run it again",
                    tar->open_file->origin);
}

static gboolean produce(ImgTar *tar, GError **error)
{
    if (tar->open)
        return continue_entry(tar, error);
    if (tar->next < json_array_size(tar->paths))
        return begin_entry(tar, json_string_value(json_array_get(tar->paths, tar->next++)), error);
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
    if (tar->open)
        (void)fclose(tar->open);
    if (!tar->closed)
        archive_write_fail(tar->archive); /* Or it would pad the open entry to its full size. */
    archive_write_close(tar->archive);    /* Freeing alone leaks a writer that has failed. */
    archive_write_free(tar->archive);
    g_byte_array_unref(tar->pending);
    json_decref(tar->paths);
    g_free(tar);
}
