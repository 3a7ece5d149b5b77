#include "files/tar.h"

#include "core/clock.h"
#include "core/text.h"
#include "files/content.h"
#include "files/spool.h"

#include <tar.h>

enum { BLOCK = 512, NAME_SIZE = 100, PAX_TYPE = 'x' };

typedef struct {
    char name[NAME_SIZE], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type;
    char link[NAME_SIZE], magic[6], version[2], user[32], group[32], major[8], minor[8];
    char prefix[155], padding[12];
} Header;
G_STATIC_ASSERT(sizeof(Header) == BLOCK);

struct ImgTar {
    const GPtrArray *entries; /* Of ImgNode, or the paths of @files. */
    guint next;
    ImgContentFunc open;
    void *data;
    ImgMap *linked; /* Each inode -> the path under which it was written. */

    const ImgFileSet *files; /* NULL if it is made of nodes. */
    ImgList *paths;
    ImgContent *open_file;
    gint64 now;

    GString *pending; /* What comes before the content. */
    gsize consumed;   /* Of what is pending. */
    ImgStream content;
    ImgStretch stretch;
    gint64 left, written;
};

ImgTar *img_tar_new_of_nodes(const GPtrArray *nodes, ImgContentFunc open, void *data)
{
    return img_new(ImgTar, nodes, .open = open, .data = data, .linked = img_map_new(),
                   .pending = g_string_new(NULL));
}

ImgTar *img_tar_new(const ImgFileSet *files)
{
    ImgList *paths = img_fileset_paths(files, "");
    ImgTar *tar = img_tar_new_of_nodes(paths, NULL, NULL);
    tar->files = files;
    tar->paths = paths;
    tar->now = g_get_real_time() / G_USEC_PER_SEC * IMG_SECOND_NS;
    return tar;
}

void img_tar_free(ImgTar *tar)
{
    if (!tar)
        return;
    img_map_free(tar->linked);
    img_array_free(tar->paths);
    img_content_free(tar->open_file);
    g_string_free(tar->pending, TRUE);
    g_free(tar);
}

static void add_zeros(GString *out, gsize count)
{
    g_string_set_size(out, out->len + count);
    memset(out->str + out->len - count, 0, count);
}

/* A record starts with its own length. */
static void add_record(GString *records, const char *key, const void *value, gsize size)
{
    gsize rest = strlen(key) + size + strlen(" =\n"), length = rest;
    while (length != rest + g_snprintf(NULL, 0, "%zu", length))
        length++;
    g_string_append_printf(records, "%zu %s=", length, key);
    g_string_append_len(records, value, (gssize)size);
    g_string_append_c(records, '\n');
}

static void set_text(char *field, const char *text, const char *key, GString *records)
{
    gsize length = strlen(text);
    memcpy(field, text, MIN(length, NAME_SIZE));
    if (length > NAME_SIZE)
        add_record(records, key, text, length);
}

static void set_octal(char *field, int width, guint64 number)
{
    g_snprintf(field, width, "%0*" G_GINT64_MODIFIER "o", width - 1, number);
}

static void set_number(char *field, int width, guint64 number, const char *key, GString *records)
{
    gboolean fits = number >> (3 * (width - 1)) == 0;
    set_octal(field, width, fits ? number : 0);
    if (fits)
        return;
    g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, number);
    add_record(records, key, text, strlen(text));
}

/* make sees fractions of a second, and one command may write two files within one. */
static void set_time(Header *header, gint64 mtime, GString *records)
{
    gint64 seconds = mtime / IMG_SECOND_NS, fraction = ABS(mtime % IMG_SECOND_NS);
    gboolean fits = mtime >= 0 && seconds >> (3 * (sizeof header->mtime - 1)) == 0;
    set_octal(header->mtime, sizeof header->mtime, fits ? seconds : 0);
    if (fits && fraction == 0)
        return;
    g_autofree char *text =
        g_strdup_printf("%" G_GINT64_FORMAT ".%09" G_GINT64_FORMAT, seconds, fraction);
    add_record(records, "mtime", text, strlen(text));
}

static void add_attributes(GString *records, const char *attributes)
{
    g_auto(GStrv) pairs = g_strsplit(attributes, "&", -1);
    for (char **pair = pairs; *pair; pair++) {
        const char *equals = strchrnul(*pair, '=');
        g_autofree char *name = g_uri_unescape_segment(*pair, equals, "=");
        g_autoptr(GBytes) value = *equals ? g_uri_unescape_bytes(equals + 1, -1, NULL, NULL) : NULL;
        g_autofree char *key = g_strconcat("SCHILY.xattr.", name, NULL);
        if (name && value)
            add_record(records, key, g_bytes_get_data(value, NULL), g_bytes_get_size(value));
    }
}

static void add_block(GString *out, Header header)
{
    memcpy(header.magic, TMAGIC, TMAGLEN);
    memcpy(header.version, TVERSION, TVERSLEN);
    memset(header.checksum, ' ', sizeof header.checksum);
    guint sum = 0;
    for (gsize i = 0; i < BLOCK; i++)
        sum += ((const guint8 *)&header)[i];
    set_octal(header.checksum, sizeof header.checksum - 1, sum);
    g_string_append_len(out, (const char *)&header, BLOCK);
}

static void add_records(GString *out, const GString *records)
{
    Header header = {.name = "PaxHeader",
                     .mode = "0000644",
                     .uid = "0000000",
                     .gid = "0000000",
                     .mtime = "07033241600",
                     .type = PAX_TYPE};
    set_octal(header.size, sizeof header.size, records->len);
    add_block(out, header);
    g_string_append_len(out, records->str, (gssize)records->len);
    add_zeros(out, -records->len % BLOCK);
}

static char type_of(const ImgNode *node)
{
    switch (node->mode & S_IFMT) {
    case S_IFDIR:
        return DIRTYPE;
    case S_IFLNK:
        return SYMTYPE;
    case S_IFCHR:
        return CHRTYPE;
    case S_IFBLK:
        return BLKTYPE;
    case S_IFIFO:
        return FIFOTYPE;
    default:
        return REGTYPE;
    }
}

static char *name_of(const ImgNode *node)
{
    if (node->mode != IMG_NODE_DELETED)
        return g_strconcat(node->path, S_ISDIR(node->mode) ? "/" : "", NULL);
    const char *slash = strrchr(node->path, '/');
    int folder = slash ? (int)(slash + 1 - node->path) : 0;
    return g_strdup_printf("%.*s.wh.%s", folder, node->path, node->path + folder);
}

/* @first is the path of an earlier link to the same file, or NULL. */
static void add_header(GString *out, const ImgNode *node, const char *first)
{
    g_autoptr(GString) records = g_string_new(NULL);
    g_autofree char *name = name_of(node);
    Header header = {.type = first ? LNKTYPE : type_of(node)};
    set_text(header.name, name, "path", records);
    set_text(header.link, first ? first : node->target, "linkpath", records);
    set_octal(header.mode, sizeof header.mode, node->mode & 07777);
    set_number(header.uid, sizeof header.uid, node->uid, "uid", records);
    set_number(header.gid, sizeof header.gid, node->gid, "gid", records);
    set_number(header.size, sizeof header.size, first ? 0 : node->size, "size", records);
    set_time(&header, node->mtime, records);
    set_octal(header.major, sizeof header.major, node->major);
    set_octal(header.minor, sizeof header.minor, node->minor);
    add_attributes(records, node->attributes);
    if (records->len > 0)
        add_records(out, records);
    add_block(out, header);
}

/* The path under which the node's file has been written already, or NULL. */
static const char *note_link(ImgTar *tar, const ImgNode *node)
{
    if (!node->inode)
        return NULL;
    g_autofree char *key = g_strdup_printf("%p %u", (void *)node->spool, node->inode);
    const char *first = img_map_get(tar->linked, key);
    if (!first)
        img_map_set(tar->linked, key, node->path);
    return first;
}

GArray *img_tar_locate(const GPtrArray *nodes)
{
    g_autoptr(ImgTar) tar = img_tar_new_of_nodes(nodes, NULL, NULL);
    g_autoptr(ImgMap) starts = img_map_new_of(NULL);
    GArray *offsets = g_array_new(FALSE, FALSE, sizeof(gint64));
    gint64 end = 0;
    img_foreach (const ImgNode *, node, nodes) {
        const char *first = note_link(tar, node);
        add_header(g_string_truncate(tar->pending, 0), node, first);
        end += (gint64)tar->pending->len;
        gint64 start = first ? (gint64)GPOINTER_TO_SIZE(img_map_find(starts, first)) : end;
        g_array_append_val(offsets, start);
        if (node->inode)
            img_map_put(starts, node->path, GSIZE_TO_POINTER(start));
        end += first ? 0 : (node->size + BLOCK - 1) / BLOCK * BLOCK;
    }
    return offsets;
}

void img_tar_add_top(ImgTar *tar)
{
    g_autoptr(ImgNode) top = img_node_new(".", IMG_MODE_FOLDER);
    add_header(tar->pending, top, NULL);
}

static void start_node(ImgTar *tar, const ImgNode *node)
{
    const char *first = note_link(tar, node);
    add_header(tar->pending, node, first);
    tar->left = first ? 0 : node->size;
    tar->stretch = (ImgStretch){node->spool, node->offset, tar->left};
    tar->content = img_stretch_stream(&tar->stretch);
    if (!node->spool && tar->left > 0)
        tar->content = tar->open(node, tar->data);
}

static gboolean start_file(ImgTar *tar, const char *path, GError **error)
{
    const ImgFile *file = img_fileset_get(tar->files, path);
    g_autoptr(ImgNode) node = img_node_new(path, file->mode);
    node->mtime = file->mtime ? file->mtime : tar->now;
    const char *memory = "";
    gsize memory_size = 0;
    if (file->program) {
        memory = g_bytes_get_data(file->program, &memory_size);
    } else if (!file->text) {
        img_content_free(tar->open_file);
        tar->open_file = img_content_open(file->origin, file->blob, error);
        if (!tar->open_file)
            return FALSE;
        tar->content = img_content_stream(tar->open_file);
        tar->left = img_content_size(tar->open_file);
    } else if (S_ISLNK(file->mode)) {
        img_text_assign(&node->target, file->text);
    } else if (S_ISREG(file->mode)) {
        memory = file->text;
        memory_size = strlen(memory);
    }
    node->size = tar->left + (gint64)memory_size;
    add_header(tar->pending, node, NULL);
    g_string_append_len(tar->pending, memory, (gssize)memory_size);
    return TRUE;
}

static gboolean start_next(ImgTar *tar, GError **error)
{
    const void *entry = img_at(tar->entries, tar->next++);
    tar->consumed = 0;
    g_string_truncate(tar->pending, 0);
    add_zeros(tar->pending, -(guint64)tar->written % BLOCK);
    if (!entry)
        add_zeros(tar->pending, 2 * BLOCK);
    else if (tar->files)
        return start_file(tar, entry, error);
    else
        start_node(tar, entry);
    return TRUE;
}

static gssize read_piece(ImgTar *tar, char *buffer, gsize size, GError **error)
{
    gboolean is_between_entries = tar->consumed == tar->pending->len && tar->left == 0;
    if (is_between_entries && tar->next > tar->entries->len)
        return 0;
    if (is_between_entries && !start_next(tar, error))
        return -1;
    gssize count = (gssize)MIN(size, tar->pending->len - tar->consumed);
    if (count > 0) {
        memcpy(buffer, tar->pending->str + tar->consumed, count);
        tar->consumed += count;
        return count;
    }
    count = tar->content.read(tar->content.source, buffer, MIN((gint64)size, tar->left), error);
    tar->left -= MAX(count, 0);
    return count;
}

static gssize read_tar(void *source, void *buffer, gsize size, GError **error)
{
    ImgTar *tar = source;
    gsize filled = 0;
    while (filled < size) {
        gssize count = read_piece(tar, (char *)buffer + filled, size - filled, error);
        if (count < 0)
            return -1;
        if (count == 0)
            break;
        filled += count;
        tar->written += count;
    }
    return (gssize)filled;
}

ImgStream img_tar_stream(ImgTar *tar)
{
    return (ImgStream){read_tar, tar};
}
