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

typedef gboolean (*EntryFunc)(struct archive_entry *entry, ImgStream content, void *data,
                              GError **error);

static gboolean read_entries(Reader *reader, EntryFunc take, void *data, GError **error)
{
    if (archive_read_open(reader->archive, reader, NULL, read_tar, NULL) != ARCHIVE_OK)
        return fail(reader, error);
    struct archive_entry *entry = NULL;
    for (int status; (status = archive_read_next_header(reader->archive, &entry)) != ARCHIVE_EOF;) {
        if (status < ARCHIVE_WARN)
            return fail(reader, error);
        if (!take(entry, (ImgStream){read_content, reader}, data, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_all(ImgStream bytes, int (*support_format)(struct archive *), EntryFunc take,
                         void *data, GError **error)
{
    g_autofree Reader *reader = g_new0(Reader, 1);
    reader->archive = archive_read_new();
    reader->tar = bytes;
    support_format(reader->archive);
    archive_read_support_format_empty(reader->archive);
    archive_read_support_filter_gzip(reader->archive);
    archive_read_support_filter_zstd(reader->archive);
    gboolean done = read_entries(reader, take, data, error);
    archive_read_free(reader->archive);
    g_clear_error(&reader->error);
    return done;
}

/* The caller's function, of whichever kind. */
typedef struct {
    ImgUntarFunc file;
    ImgUntarNodeFunc node;
    ImgStreamFunc stream;
    void *data;
} Taker;

static gboolean take_file(struct archive_entry *entry, ImgStream content, void *data,
                          GError **error)
{
    const Taker *taker = data;
    if (archive_entry_filetype(entry) != AE_IFREG)
        return TRUE;
    return taker->file(archive_entry_pathname(entry), content, taker->data, error);
}

static gboolean take_node(struct archive_entry *entry, ImgStream content, void *data,
                          GError **error)
{
    const Taker *taker = data;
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

static gboolean take_stream(G_GNUC_UNUSED struct archive_entry *entry, ImgStream content,
                            void *data, GError **error)
{
    const Taker *taker = data;
    return taker->stream(content, taker->data, error);
}

gboolean img_untar_each(ImgStream tar, ImgUntarFunc take, void *data, GError **error)
{
    return read_all(tar, archive_read_support_format_tar, take_file,
                    &(Taker){.file = take, .data = data}, error);
}

gboolean img_untar_nodes(ImgStream tar, ImgUntarNodeFunc take, void *data, GError **error)
{
    return read_all(tar, archive_read_support_format_tar, take_node,
                    &(Taker){.node = take, .data = data}, error);
}

gboolean img_untar_uncompress(ImgStream bytes, ImgStreamFunc take, void *data, GError **error)
{
    return read_all(bytes, archive_read_support_format_raw, take_stream,
                    &(Taker){.stream = take, .data = data}, error);
}
