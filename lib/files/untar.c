#include "files/untar.h"

#include "core/clock.h"
#include "core/text.h"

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

/* The caller's function, of whichever kind. */
typedef struct {
    ImgUntarFunc file;
    ImgUntarNodeFunc node;
    ImgStreamFunc stream;
    void *data;
} Taker;

static gboolean take_node(struct archive_entry *entry, ImgStream content, const Taker *taker,
                          GError **error)
{
    const char *name = archive_entry_pathname(entry);
    g_autofree char *whole = g_strconcat("/", name ? name : "?", NULL);
    g_autofree char *path = g_canonicalize_filename(whole, "/");
    guint32 type = archive_entry_hardlink(entry) ? S_IFREG : archive_entry_filetype(entry);
    g_autoptr(ImgNode) node =
        img_node_new(path + strspn(path, "/"), type | archive_entry_perm(entry));
    node->size = S_ISREG(type) ? MAX(archive_entry_size(entry), 0) : 0;
    node->mtime = (gint64)((guint64)archive_entry_mtime(entry) * IMG_SECOND_NS) +
                  archive_entry_mtime_nsec(entry);
    img_text_assign(&node->target, img_text_or(archive_entry_symlink(entry), ""));
    return !*node->path || taker->node(node, content, taker->data, error);
}

static gboolean take_entry(struct archive_entry *entry, ImgStream content, const Taker *taker,
                           GError **error)
{
    if (taker->stream)
        return taker->stream(content, taker->data, error);
    if (taker->node)
        return take_node(entry, content, taker, error);
    if (!taker->file || archive_entry_filetype(entry) != AE_IFREG)
        return TRUE;
    return taker->file(archive_entry_pathname(entry), content, taker->data, error);
}

static gboolean read_entries(Reader *reader, const Taker *taker, GError **error)
{
    if (archive_read_open(reader->archive, reader, NULL, read_tar, NULL) != ARCHIVE_OK)
        return fail(reader, error);
    struct archive_entry *entry = NULL;
    for (int status; (status = archive_read_next_header(reader->archive, &entry)) != ARCHIVE_EOF;) {
        if (status < ARCHIVE_WARN)
            return fail(reader, error);
        if (!take_entry(entry, (ImgStream){read_content, reader}, taker, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_all(ImgStream bytes, const Taker *taker, GError **error)
{
    g_autofree Reader *reader = img_new(Reader, .archive = archive_read_new(), .tar = bytes);
    if (taker->stream)
        archive_read_support_format_raw(reader->archive);
    else
        archive_read_support_format_tar(reader->archive);
    archive_read_support_format_empty(reader->archive);
    archive_read_support_filter_gzip(reader->archive);
    archive_read_support_filter_zstd(reader->archive);
    gboolean done = read_entries(reader, taker, error);
    archive_read_free(reader->archive);
    g_clear_error(&reader->error);
    return done;
}

gboolean img_untar_each(ImgStream tar, ImgUntarFunc take, void *data, GError **error)
{
    return read_all(tar, &(Taker){.file = take, .data = data}, error);
}

gboolean img_untar_nodes(ImgStream tar, ImgUntarNodeFunc take, void *data, GError **error)
{
    return read_all(tar, &(Taker){.node = take, .data = data}, error);
}

gboolean img_untar_uncompress(ImgStream bytes, ImgStreamFunc take, void *data, GError **error)
{
    return read_all(bytes, &(Taker){.stream = take, .data = data}, error);
}
