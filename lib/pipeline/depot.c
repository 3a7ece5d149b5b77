#include "pipeline/depot.h"

#include "core/digest.h"
#include "core/text.h"
#include "files/disk.h"
#include "recipe/packagestep.h"
#include "registry/registry.h"
#include "sync/store.h"

#include <sys/stat.h>

#define SET_TYPE "application/vnd.imgctl.packages.v1+json"
#define FILE_TYPE "application/octet-stream"

enum { THREADS = 8 };

/* One file, and what is known of it. */
typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const char *digest;
    const char *folder;        /* Where to download it to; NULL to ask only. */
    ImgDescriptor *descriptor; /* NULL if the mirror lacks it. */
    GError *error;
} Item;

static char *open_repository(const ImgHosts *hosts)
{
    char *repository = img_mirror_repository(hosts->workspace->settings, IMG_DEPOT_NAME);
    img_registry_note_own(hosts->registry, repository);
    return repository;
}

char *img_depot_tag(const ImgPackageSet *set)
{
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        if (pin->digest)
            return g_strconcat("set-", set->hash, NULL);
    }
    return NULL;
}

static void look_up(gsize index, void *items)
{
    Item *item = &g_array_index((GArray *)items, Item, index);
    ImgRegistry *registry = item->hosts->registry;
    g_autofree char *repository = open_repository(item->hosts);
    gint64 size =
        img_registry_blob_size(registry, item->task, repository, item->digest, &item->error);
    if (img_error_is(item->error, IMG_ERROR_NOT_FOUND))
        g_clear_error(&item->error);
    if (size < 0)
        return;
    item->descriptor = img_descriptor_new(FILE_TYPE, item->digest, size, NULL);
    if (!item->folder)
        return;
    g_autoptr(ImgBlob) blob =
        img_blob_download(registry, item->task, repository, item->descriptor, &item->error);
    g_autofree char *path = g_build_filename(item->folder, img_digest_hex(item->digest), NULL);
    if (blob)
        img_disk_write_stream(path, img_blob_stream(blob), &item->error);
}

/* Of ImgDescriptor: the files of @set that the mirror has. Sets *@lacking to how many others it
 * has. */
static GPtrArray *look_up_all(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set,
                              const char *folder, guint *lacking, GError **error)
{
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(Item));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        Item item = {hosts, task, pin->digest, folder, NULL, NULL};
        if (pin->digest && g_hash_table_add(seen, pin->digest))
            g_array_append_val(items, item);
    }
    img_parallel(items->len, THREADS, look_up, items);

    g_autoptr(GPtrArray) found = img_array_new(img_descriptor_unref);
    g_autoptr(GError) first = NULL;
    for (guint i = 0; i < items->len; i++) {
        const Item *item = &g_array_index(items, Item, i);
        img_error_keep_first(&first, item->error);
        if (item->descriptor)
            g_ptr_array_add(found, item->descriptor);
    }
    *lacking = items->len - found->len;
    if (first)
        return img_pass_on_null(error, first);
    return g_steal_pointer(&found);
}

gboolean img_depot_fetch(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set, const char *id,
                         const ImgScratch *scratch, ImgFileSet *context, GError **error)
{
    if (!set || !hosts->workspace->settings->mirror)
        return TRUE;
    g_autofree char *folder = g_build_filename(scratch->path, id, NULL);
    guint lacking = 0;
    g_autoptr(GPtrArray) found = look_up_all(hosts, task, set, folder, &lacking, error);
    if (!found)
        return FALSE;
    if (lacking > 0)
        img_task_say(task, IMG_EVENT_STEP,
                     "the mirror lacks %u of the files of %s, so their own servers are asked",
                     lacking, id);
    img_foreach (const ImgDescriptor *, file, found) {
        g_autofree char *origin = g_build_filename(folder, img_digest_hex(file->digest), NULL);
        g_autofree char *path =
            g_strconcat(IMG_PACKAGES_FOLDER, id, "/files/", img_digest_hex(file->digest), NULL);
        if (!img_fileset_add_path(context, path, origin, error))
            return FALSE;
    }
    return TRUE;
}

typedef struct {
    ImgHosts *hosts;
    const char *digest;
    ImgStream content;
    /* Once that is on disk: */
    ImgTask *task;
    const char *path;
    const ImgDescriptor *descriptor;
} Upload;

static ImgBlob *open_upload(void *data, GError **error)
{
    const Upload *upload = data;
    return img_blob_open(upload->task, upload->path, 0, upload->descriptor, error);
}

/* It goes through a file, since an upload may have to start over. */
static gpointer put(ImgTask *task, void *data, GError **error)
{
    Upload *upload = data;
    g_autofree char *repository = open_repository(upload->hosts);
    g_autoptr(ImgStore) store = img_store_in_registry(upload->hosts->registry, repository);
    if (store->type->has_blob(store, task, upload->digest, NULL))
        return IMG_ONCE_YES;
    g_autoptr(ImgScratch) scratch = img_scratch_new(error);
    if (!scratch)
        return NULL;
    g_autofree char *path = g_build_filename(scratch->path, "file", NULL);
    struct stat status;
    if (!img_disk_write_stream(path, upload->content, error) ||
        (stat(path, &status) != 0 && !img_disk_fail(error, "read", path)))
        return NULL;
    g_autoptr(ImgDescriptor) descriptor =
        img_descriptor_new(FILE_TYPE, upload->digest, status.st_size, NULL);
    Upload stored = {.task = task, .path = path, .descriptor = descriptor};
    return store->type->put_blob(store, task, descriptor, NULL, open_upload, &stored, error)
               ? IMG_ONCE_YES
               : NULL;
}

gboolean img_depot_put(ImgHosts *hosts, ImgTask *task, const char *digest, ImgStream content,
                       GError **error)
{
    g_autofree char *key = g_strconcat("depot blob ", digest, NULL);
    return img_once(hosts->once, key, task, put, &(Upload){hosts, digest, .content = content}, NULL,
                    error) != NULL;
}

gboolean img_depot_has(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set, GError **error)
{
    g_autofree char *repository = open_repository(hosts), *tag = img_depot_tag(set);
    if (!tag)
        return TRUE;
    g_autofree char *digest = img_registry_digest(hosts->registry, task, repository, tag, error);
    return digest != NULL;
}

static gssize read_text(void *source, void *buffer, gsize size, G_GNUC_UNUSED GError **error)
{
    const char **rest = source;
    size = MIN(size, strlen(*rest));
    memcpy(buffer, *rest, size);
    *rest += size;
    return (gssize)size;
}

gboolean img_depot_seal(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set, GError **error)
{
    guint lacking = 0;
    g_autoptr(GPtrArray) files = look_up_all(hosts, task, set, NULL, &lacking, error);
    if (!files)
        return FALSE;
    if (lacking > 0)
        return img_fail(error, IMG_ERROR_NOT_FOUND, "the mirror lacks %u of the files of %s",
                        lacking, set->name);
    g_autoptr(ImgManifest) manifest = img_manifest_new_artifact(SET_TYPE, files, error);
    const char *config = IMG_EMPTY_CONFIG;
    if (!manifest || !img_depot_put(hosts, task, manifest->config->digest,
                                    (ImgStream){read_text, &config}, error))
        return FALSE;
    g_autofree char *repository = open_repository(hosts), *tag = img_depot_tag(set);
    return img_registry_put_manifest(hosts->registry, task, repository, tag, manifest, NULL, error);
}
