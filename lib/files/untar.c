#include "files/untar.h"

#include <archive.h>
#include <archive_entry.h>

typedef struct {
    struct archive *archive;
    ImgStream tar;
    GError *error; /* The stream's. */
    char buffer[1 << 16];
} Reader;

static la_ssize_t read_tar(G_GNUC_UNUSED struct archive *archive, void *data, const void **bytes)
{
    Reader *reader = data;
    *bytes = reader->buffer;
    return reader->error ? -1
                         : reader->tar.read(reader->tar.source, reader->buffer,
                                            sizeof reader->buffer, &reader->error);
}

static gboolean fail(Reader *reader, GError **error)
{
    if (reader->error)
        return img_pass_on(error, reader->error);
    return img_fail(error, IMG_ERROR_UNAVAILABLE, "cannot read an archive: %s",
                    archive_error_string(reader->archive));
}

static gssize read_content(void *source, void *buffer, gsize size, GError **error)
{
    Reader *reader = source;
    la_ssize_t count = archive_read_data(reader->archive, buffer, size);
    if (count >= 0)
        return count;
    fail(reader, error);
    return -1;
}

static gboolean read_all(Reader *reader, ImgUntarFunc take, void *data, GError **error)
{
    if (archive_read_open(reader->archive, reader, NULL, read_tar, NULL) != ARCHIVE_OK)
        return fail(reader, error);
    struct archive_entry *entry = NULL;
    for (int status; (status = archive_read_next_header(reader->archive, &entry)) != ARCHIVE_EOF;) {
        if (status < ARCHIVE_WARN)
            return fail(reader, error);
        if (archive_entry_filetype(entry) == AE_IFREG &&
            !take(archive_entry_pathname(entry), (ImgStream){read_content, reader}, data, error))
            return FALSE;
    }
    return TRUE;
}

gboolean img_untar_each(ImgStream tar, ImgUntarFunc take, void *data, GError **error)
{
    g_autofree Reader *reader = g_new0(Reader, 1);
    reader->archive = archive_read_new();
    reader->tar = tar;
    archive_read_support_format_tar(reader->archive);
    gboolean done = read_all(reader, take, data, error);
    archive_read_free(reader->archive);
    g_clear_error(&reader->error);
    return done;
}
