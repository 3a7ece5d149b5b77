#include "probe/changes.h"

#include "core/node.h"
#include "core/text.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/limits.h>
#include <mntent.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

ImgMap *img_changes_find_hidden(char **volumes)
{
    static const char *const made[] = {".dockerenv", "etc/mtab", "run/.containerenv",
                                       IMG_CHANGES_FOLDER};
    ImgMap *hidden = img_map_new();
    for (gsize i = 0; i < G_N_ELEMENTS(made); i++)
        img_map_set(hidden, made[i], "");

    FILE *mounts = setmntent("/proc/self/mounts", "r");
    if (!mounts)
        err(1, "/proc/self/mounts");
    for (const struct mntent *mount; (mount = getmntent(mounts));)
        img_map_set(hidden, mount->mnt_dir + 1, "");
    endmntent(mounts);

    for (char **volume = volumes; *volume; volume++) {
        g_autofree char *real = realpath(*volume, NULL);
        if (real)
            img_map_remove(hidden, real + 1);
    }
    return hidden;
}

gboolean img_changes_root_is_copy(void)
{
    g_autofree char *mounts = NULL;
    if (!g_file_get_contents("/proc/self/mountinfo", &mounts, NULL, NULL))
        err(1, "/proc/self/mountinfo");
    return !img_text_matches("(.*\\n)?\\S+ \\S+ \\S+ / / .*", mounts);
}

/* The others are the host's labels, or its storage driver's notes. */
static gboolean is_images_attribute(const char *name)
{
    static const char *const others[] = {"security.selinux", "security.ima",       "security.evm",
                                         "security.SMACK",   "trusted.",           "user.overlay.",
                                         "user.containers.", "user.fuseoverlayfs."};
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++) {
        if (g_str_has_prefix(name, others[i]))
            return FALSE;
    }
    return TRUE;
}

static void read_attributes(ImgNode *node, const char *place)
{
    char bytes[XATTR_SIZE_MAX];
    gssize length = llistxattr(place, NULL, 0);
    if (length > 0)
        length = llistxattr(place, bytes, sizeof bytes);
    if (length < 0 && errno != ENOTSUP)
        err(1, "%s", place);
    g_autoptr(ImgList) names = img_list_new();
    for (gssize at = 0; at < length; at += (gssize)strlen(bytes + at) + 1) {
        if (is_images_attribute(bytes + at))
            img_list_add(names, bytes + at);
    }

    g_autoptr(ImgList) sorted = img_list_sorted(names, strcmp);
    img_list_each (sorted, name) {
        gssize size = lgetxattr(place, name, bytes, sizeof bytes);
        if (size < 0)
            err(1, "%s: %s", place, name);
        img_node_add_attribute(node, name, bytes, size);
    }
}

/* Times past the year 2262 wrap around, and still tell two files apart. */
static gint64 nanoseconds(struct timespec time)
{
    return (gint64)((guint64)time.tv_sec * 1000000000 + time.tv_nsec);
}

/* @inodes has a number for each file with several links. */
static ImgNode *read_node(const FTSENT *entry, const char *path, ImgMap *inodes)
{
    const struct stat *status = entry->fts_statp;
    ImgNode *node = img_node_new(path, status->st_mode);
    node->uid = status->st_uid;
    node->gid = status->st_gid;
    node->major = major(status->st_rdev);
    node->minor = minor(status->st_rdev);
    node->size = S_ISREG(node->mode) ? status->st_size : 0;
    node->mtime = nanoseconds(status->st_mtim);
    node->ctime = nanoseconds(status->st_ctim);
    read_attributes(node, entry->fts_path);
    if (S_ISLNK(node->mode)) {
        g_free(node->target);
        node->target = g_file_read_link(entry->fts_path, NULL);
        if (!node->target)
            err(1, "%s", entry->fts_path);
    }
    if (S_ISREG(node->mode) && status->st_nlink > 1) {
        g_autofree char *key = g_strdup_printf("%lx %lx", status->st_dev, status->st_ino);
        if (!img_map_find(inodes, key))
            img_map_put(inodes, key, GSIZE_TO_POINTER(img_map_size(inodes) + 1));
        node->inode = GPOINTER_TO_SIZE(img_map_find(inodes, key));
    }
    return node;
}

/* path -> ImgNode, with each folder before what it holds. No archive can hold a socket. */
static ImgMap *walk(const char *root, const ImgMap *hidden)
{
    ImgMap *nodes = img_map_new_of(img_node_unref);
    g_autoptr(ImgMap) inodes = img_map_new_of(NULL);
    FTS *tree = fts_open((char *[]){(char *)root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        err(1, "%s", root);
    for (FTSENT *entry; (entry = fts_read(tree));) {
        const char *path = entry->fts_path + strlen(root);
        path += *path == '/';
        if (img_map_find(hidden, path) && *path)
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_errno)
            errx(1, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
        else if (*path && entry->fts_info != FTS_DP && !S_ISSOCK(entry->fts_statp->st_mode))
            img_map_put(nodes, path, read_node(entry, path, inodes));
    }
    if (errno)
        err(1, "%s", root);
    fts_close(tree);
    return nodes;
}

static void write_line(const ImgNode *node, FILE *out)
{
    g_autofree char *line = img_node_format(node);
    (void)fputs(line, out);
}

static void write_end(FILE *out)
{
    if (ferror(out) || fputs(IMG_NODES_END, out) < 0 || fflush(out) != 0)
        err(1, "cannot write");
}

typedef void (*PieceFunc)(const guchar *bytes, gsize size, void *data);

static void read_content(const char *root, const ImgNode *node, PieceFunc take, void *data)
{
    static guchar buffer[1 << 18];
    g_autofree char *place = g_build_filename(root, node->path, NULL);
    int fd = open(place, O_RDONLY | O_CLOEXEC);
    for (gint64 left = node->size, count; left > 0; left -= count) {
        count = fd < 0 ? -1 : read(fd, buffer, MIN(left, (gint64)sizeof buffer));
        if (count <= 0)
            err(1, "%s", place);
        take(buffer, count, data);
    }
    close(fd);
}

static void add_to_hash(const guchar *bytes, gsize size, void *hash)
{
    g_checksum_update(hash, bytes, (gssize)size);
}

/* Never 0. MD5 is the quickest at hand, and whoever could forge it could write the file too. */
static guint64 take_fingerprint(const char *root, const ImgNode *node)
{
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_MD5);
    read_content(root, node, add_to_hash, hash);
    guint64 digest[2];
    g_checksum_get_digest(hash, (guint8 *)digest, &(gsize){sizeof digest});
    return digest[0] | 1;
}

void img_changes_list(const char *root, const ImgMap *hidden, gboolean by_content, FILE *out)
{
    g_autoptr(ImgMap) nodes = walk(root, hidden);
    img_map_each (nodes, pair) {
        ImgNode *node = pair->item;
        if (by_content && node->size > 0)
            node->fingerprint = take_fingerprint(root, node);
        write_line(node, out);
    }
    write_end(out);
}

static ImgMap *read_listing(FILE *listing)
{
    ImgMap *nodes = img_map_new_of(img_node_unref);
    g_autofree char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, listing) > 0) {
        if (img_text_is(line, IMG_NODES_END))
            return nodes;
        ImgNode *node = img_node_parse(line);
        if (!node)
            break;
        img_map_put(nodes, node->path, node);
    }
    errx(1, "the list of the base's files is broken");
}

/* If none is, the listing is of another copy of the base, and they say nothing. */
static gboolean ctimes_are_kept(const ImgMap *base, const ImgMap *image)
{
    img_map_each (base, pair) {
        const ImgNode *before = pair->item, *after = img_map_find(image, pair->key);
        if (after && before->size > 0 && after->ctime == before->ctime)
            return TRUE;
    }
    return FALSE;
}

/* A change may keep a file's size and its mtime. */
static gboolean is_same(const char *root, const ImgNode *before, const ImgNode *after,
                        gboolean heed_ctime)
{
    if (!before || !img_node_is_like(before, after) || before->mtime != after->mtime)
        return FALSE;
    if (before->size == 0)
        return TRUE;
    if (before->fingerprint)
        return before->fingerprint == take_fingerprint(root, after);
    return !heed_ctime || before->ctime == after->ctime;
}

static void add_with_folders(ImgMap *changed, const ImgMap *image, const ImgNode *node)
{
    g_autofree char *parent = g_path_get_dirname(node->path);
    const ImgNode *folder = img_map_find(image, parent);
    if (folder && !img_map_find(changed, parent))
        add_with_folders(changed, image, folder);
    img_map_put(changed, node->path, img_node_ref(node));
}

/* What was under a folder that is gone goes with that. */
static gboolean needs_deleting(const ImgMap *image, const ImgMap *hidden, const char *path)
{
    if (img_map_find(image, path) || img_map_find(hidden, path))
        return FALSE;
    g_autofree char *parent = g_path_get_dirname(path);
    const ImgNode *folder = img_map_find(image, parent);
    return img_text_is(parent, ".") || (folder && S_ISDIR(folder->mode));
}

static ImgMap *compare(const char *root, const ImgMap *base, const ImgMap *image,
                       const ImgMap *hidden)
{
    ImgMap *changed = img_map_new_of(img_node_unref);
    gboolean heed_ctime = ctimes_are_kept(base, image);
    g_autoptr(GHashTable) inodes = g_hash_table_new(NULL, NULL);
    img_map_each (image, pair) {
        const ImgNode *node = pair->item;
        if (is_same(root, img_map_find(base, pair->key), node, heed_ctime))
            continue;
        add_with_folders(changed, image, node);
        g_hash_table_add(inodes, GUINT_TO_POINTER(node->inode));
    }
    /* A layer cannot link to a file of another, so a link brings all its file's names along. */
    img_map_each (image, pair) {
        const ImgNode *node = pair->item;
        if (node->inode && g_hash_table_contains(inodes, GUINT_TO_POINTER(node->inode)))
            add_with_folders(changed, image, node);
    }
    img_map_each (base, pair) {
        if (!needs_deleting(image, hidden, pair->key))
            continue;
        g_autoptr(ImgNode) deleted = img_node_new(pair->key, IMG_NODE_DELETED);
        add_with_folders(changed, image, deleted);
    }
    return changed;
}

static void write_piece(const guchar *bytes, gsize size, void *out)
{
    if (fwrite(bytes, size, 1, out) != 1)
        err(1, "cannot write");
}

void img_changes_write(const char *root, const ImgMap *hidden, FILE *listing, FILE *out)
{
    g_autoptr(ImgMap) base = read_listing(listing), image = walk(root, hidden);
    g_autoptr(ImgMap) changed = compare(root, base, image, hidden);
    g_autoptr(GHashTable) sent = g_hash_table_new(NULL, NULL);
    img_map_each (changed, pair) {
        const ImgNode *node = pair->item;
        write_line(node, out);
        if (node->inode && !g_hash_table_add(sent, GUINT_TO_POINTER(node->inode)))
            continue;
        if (node->size > 0)
            read_content(root, node, write_piece, out);
    }
    write_end(out);
}
