#include "hosts/shelf.h"

#include "core/digest.h"
#include "core/text.h"
#include "files/disk.h"
#include "files/lease.h"
#include "files/limit.h"
#include "sync/blob.h"
#include "task/mutex.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct ImgShelf {
    gint64 bound;
    ImgMutex mutex;
    char *folder;        /* NULL until it is needed. */
    ImgScratch *scratch; /* Stands in for the cache folder, or NULL. */
    ImgMap *verified;    /* A set of digests. */
};

ImgShelf *img_shelf_new(gint64 bound)
{
    img_limit_raise();
    return img_new(ImgShelf, bound, .verified = img_map_new());
}

/* Packages from a private index lie there, so it is for its user alone. */
static const char *find_folder(ImgShelf *shelf)
{
    IMG_LOCKED(&shelf->mutex);
    if (shelf->folder)
        return shelf->folder;
    shelf->folder = g_build_filename(g_get_user_cache_dir(), "imgctl", "layers-v1", NULL);
    if (g_mkdir_with_parents(shelf->folder, S_IRWXU) != 0 || access(shelf->folder, W_OK) != 0)
        shelf->scratch = img_scratch_new(NULL);
    if (shelf->scratch)
        img_text_assign(&shelf->folder, shelf->scratch->path);
    return shelf->folder;
}

static char *path_of(ImgShelf *shelf, const char *name)
{
    return g_build_filename(find_folder(shelf), name, NULL);
}

/* A file's time is that of its last use. */
static char *touch(ImgShelf *shelf, const char *name)
{
    char *path = path_of(shelf, name);
    (void)utimensat(AT_FDCWD, path, NULL, 0);
    return path;
}

char *img_shelf_read(ImgShelf *shelf, const char *name)
{
    g_autofree char *path = touch(shelf, name);
    return img_text_load(path, NULL);
}

static gboolean blame_disk(GError **error)
{
    if (error)
        img_error_blame_host(*error);
    img_error_append(error, "; XDG_CACHE_HOME names another folder for the cache");
    return FALSE;
}

gboolean img_shelf_write(ImgShelf *shelf, const char *name, const char *text, GError **error)
{
    g_autofree char *path = path_of(shelf, name);
    return g_file_set_contents_full(
               path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
               0666, error) ||
           blame_disk(error);
}

gint64 img_shelf_find(ImgShelf *shelf, const char *digest)
{
    g_autofree char *path = touch(shelf, img_digest_hex(digest));
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

static gboolean is_verified(ImgShelf *shelf, const char *digest)
{
    IMG_LOCKED(&shelf->mutex);
    return img_map_get(shelf->verified, digest) != NULL;
}

static gboolean note_verified(ImgShelf *shelf, const char *digest)
{
    IMG_LOCKED(&shelf->mutex);
    img_map_set(shelf->verified, digest, "");
    return TRUE;
}

static gboolean has_digest(ImgTask *task, ImgSpool *spool, const char *digest)
{
    ImgStretch whole = {spool, 0, img_spool_size(spool)};
    g_autoptr(ImgDescriptor) claimed = img_descriptor_new("", digest, whole.size, NULL);
    g_autoptr(ImgBlob) blob = img_blob_from_stretch(task, whole, claimed);
    ImgStream content = img_blob_stream(blob);
    char buffer[1 << 17];
    gssize count = 0;
    while ((count = content.read(content.source, buffer, sizeof buffer, NULL)) > 0)
        continue;
    return count == 0 && whole.size > 0;
}

ImgSpool *img_shelf_open(ImgShelf *shelf, ImgTask *task, const char *digest, GError **error)
{
    g_autofree char *path = touch(shelf, img_digest_hex(digest));
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(ImgSpool) spool = fd >= 0 ? img_spool_of_file(fd) : NULL;
    if (spool && (is_verified(shelf, digest) || has_digest(task, spool, digest))) {
        note_verified(shelf, digest);
        return g_steal_pointer(&spool);
    }
    if (!img_task_check(task, error))
        return NULL;
    unlink(path);
    return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s is %s", path,
                         spool ? "damaged" : "not there");
}

gboolean img_shelf_add(ImgShelf *shelf, const char *digest, ImgStream content, GError **error)
{
    g_autofree char *path = path_of(shelf, img_digest_hex(digest));
    return img_disk_write_stream(path, content, error) && note_verified(shelf, digest);
}

static ImgDescriptor *pack(ImgShelf *shelf, ImgTask *task, const ImgLayer *layer,
                           ImgPacking packing, GError **error)
{
    g_autofree char *partial = path_of(shelf, "partial-XXXXXX");
    int fd = g_mkstemp_full(partial, O_RDWR | O_CLOEXEC, 0666);
    if (fd < 0 && !img_disk_fail(error, "write", partial) && !blame_disk(error))
        return NULL;
    g_autoptr(ImgSpool) spool = img_spool_of_file(fd);
    ImgLayer packed = *layer;
    gboolean is_done = img_layer_pack(&packed, task, packing, spool, error);
    g_autoptr(ImgDescriptor) blob = packed.blob;
    g_autofree char *path = is_done ? path_of(shelf, img_digest_hex(blob->digest)) : NULL;
    if (is_done && rename(partial, path) != 0)
        is_done = img_disk_fail(error, "write", path) || blame_disk(error);
    unlink(partial);
    return is_done && note_verified(shelf, blob->digest) ? g_steal_pointer(&blob) : NULL;
}

gboolean img_shelf_add_layer(ImgShelf *shelf, ImgTask *task, ImgLayer *layer, ImgPacking packing,
                             GError **error)
{
    if (layer->blob)
        return TRUE;
    g_autofree char *name = g_strconcat("blob-of-", img_digest_hex(layer->diff_id), "-",
                                        IMG_COMPRESSIONS[packing.compression], NULL);
    g_autofree char *digest = img_shelf_read(shelf, name);
    g_autoptr(ImgSpool) earlier =
        img_digest_is_valid(digest) ? img_shelf_open(shelf, task, digest, NULL) : NULL;
    if (earlier) {
        layer->blob = img_descriptor_new(img_compression_type(packing.compression), digest,
                                         img_spool_size(earlier), NULL);
        return TRUE;
    }
    layer->blob = pack(shelf, task, layer, packing, error);
    return layer->blob && img_shelf_write(shelf, name, layer->blob->digest, error);
}

void img_shelf_remove(ImgShelf *shelf, const char *digest)
{
    g_autofree char *path = path_of(shelf, img_digest_hex(digest));
    unlink(path);
}

typedef struct {
    char *path;
    gint64 used_at, size;
} Entry;

static void entry_free(Entry *entry)
{
    g_free(entry->path);
    g_free(entry);
}

static int newest_first(gconstpointer one, gconstpointer other)
{
    const Entry *a = *(Entry *const *)one, *b = *(Entry *const *)other;
    return (a->used_at < b->used_at) - (a->used_at > b->used_at);
}

ImgList *img_shelf_list(ImgShelf *shelf)
{
    ImgList *names = img_list_new();
    g_autoptr(GDir) folder = g_dir_open(find_folder(shelf), 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        img_list_add(names, name);
    return names;
}

static GPtrArray *list_entries(ImgShelf *shelf)
{
    GPtrArray *entries = img_array_new(entry_free);
    g_autoptr(ImgList) names = img_shelf_list(shelf);
    img_list_each (names, name) {
        g_autofree char *path = path_of(shelf, name);
        struct stat status;
        if (lstat(path, &status) == 0)
            g_ptr_array_add(entries, img_new(Entry, g_steal_pointer(&path),
                                             status.st_mtim.tv_sec * G_USEC_PER_SEC +
                                                 status.st_mtim.tv_nsec / 1000,
                                             status.st_size));
    }
    g_ptr_array_sort(entries, newest_first);
    return entries;
}

gint64 img_shelf_prune(ImgShelf *shelf, gint64 time, gboolean dry_run)
{
    g_autoptr(GPtrArray) entries = list_entries(shelf);
    gint64 all = 0, freed = 0;
    img_foreach (const Entry *, entry, entries) {
        all += entry->size;
        if ((all > shelf->bound || entry->used_at < time) && (dry_run || unlink(entry->path) == 0))
            freed += entry->size;
    }
    return freed;
}

void img_shelf_free(ImgShelf *shelf)
{
    if (img_map_size(shelf->verified) > 0)
        img_shelf_prune(shelf, 0, FALSE);
    g_clear_pointer(&shelf->scratch, img_scratch_free);
    img_map_free(shelf->verified);
    g_free(shelf->folder);
    g_free(shelf);
}
