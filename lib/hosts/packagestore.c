#include "hosts/packagestore.h"

#include "core/digest.h"
#include "core/text.h"
#include "files/disk.h"
#include "recipe/recipe.h"
#include "registry/registry.h"
#include "sync/store.h"

#include <sys/stat.h>

#define SET_TYPE "application/vnd.imgctl.packages.v1+json"
#define FILE_TYPE "application/octet-stream"

enum { THREADS = 8 };

/* A look at the files of one set. */
typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const char *folder; /* Where to download them to; NULL to ask only. */
    const ImgList *digests;
    GPtrArray *found; /* An ImgDescriptor for each digest, or NULL if the mirror lacks it. */
} Lookup;

static char *open_repository(const ImgHosts *hosts)
{
    char *repository = img_mirror_repository(hosts->workspace->settings, IMG_PACKAGE_STORE_NAME);
    img_registry_note_own(hosts->registry, repository);
    return repository;
}

char *img_package_store_tag(const ImgPackageSet *set)
{
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        if (pin->digest)
            return g_strconcat("set-", set->hash, NULL);
    }
    return NULL;
}

static gboolean look_up(gsize index, void *data, GError **error)
{
    const Lookup *lookup = data;
    const char *digest = lookup->digests->pdata[index];
    ImgRegistry *registry = lookup->hosts->registry;
    g_autofree char *repository = open_repository(lookup->hosts);
    gint64 size = img_registry_blob_size(registry, lookup->task, repository, digest, error);
    if (img_error_is(*error, IMG_ERROR_NOT_FOUND))
        g_clear_error(error);
    if (size < 0)
        return !*error;
    ImgDescriptor *file = lookup->found->pdata[index] =
        img_descriptor_new(FILE_TYPE, digest, size, NULL);
    if (!lookup->folder)
        return TRUE;
    g_autoptr(ImgBlob) blob = img_blob_download(registry, lookup->task, repository, file, error);
    g_autofree char *path = g_build_filename(lookup->folder, img_digest_hex(digest), NULL);
    return blob && img_disk_write_stream(path, img_blob_stream(blob), error);
}

/* Of ImgDescriptor: the files of @set that the mirror has. Counts the others in *@lacking. */
static GPtrArray *look_up_all(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set,
                              const char *folder, guint *lacking, GError **error)
{
    g_autoptr(ImgList) digests = img_list_new();
    img_foreach (const ImgPackagePin *, pin, set->pins)
        img_list_add_once(digests, img_text_is(pin->call, IMG_CALL_COMPILED) ? NULL : pin->digest);
    g_autoptr(GPtrArray) found = img_array_new(img_descriptor_unref);
    g_ptr_array_set_size(found, (gint)digests->len);
    if (!img_parallel_try(digests->len, THREADS, look_up,
                          &(Lookup){hosts, task, folder, digests, found}, error))
        return NULL;
    while (g_ptr_array_remove(found, NULL))
        (*lacking)++;
    return g_steal_pointer(&found);
}

gboolean img_package_store_fetch(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set,
                                 const char *id, const ImgScratch *scratch, ImgFileSet *context,
                                 GError **error)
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

ImgPackageSet *img_package_store_lacking(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set,
                                         GError **error)
{
    guint count = 0;
    g_autoptr(GPtrArray) found = look_up_all(hosts, task, set, NULL, &count, error);
    if (!found)
        return NULL;
    g_autoptr(GPtrArray) lacking = g_ptr_array_new();
    img_foreach (ImgPackagePin *, pin, set->pins) {
        if (pin->digest && !img_descriptors_find(found, pin->digest))
            g_ptr_array_add(lacking, pin);
    }
    return img_package_set_choose(set, lacking);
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

gboolean img_package_store_put(ImgHosts *hosts, ImgTask *task, const char *digest,
                               ImgStream content, GError **error)
{
    g_autofree char *key = g_strconcat("package file ", digest, NULL);
    return img_once(hosts->once, key, task, put, &(Upload){hosts, digest, .content = content}, NULL,
                    error) != NULL;
}

gboolean img_package_store_has(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set,
                               GError **error)
{
    g_autofree char *repository = open_repository(hosts), *tag = img_package_store_tag(set);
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

gboolean img_package_store_seal(ImgHosts *hosts, ImgTask *task, const ImgPackageSet *set,
                                GError **error)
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
    if (!manifest || !img_package_store_put(hosts, task, manifest->config->digest,
                                            (ImgStream){read_text, &config}, error))
        return FALSE;
    g_autofree char *repository = open_repository(hosts), *tag = img_package_store_tag(set);
    return img_registry_put_manifest(hosts->registry, task, repository, tag, manifest, NULL, error);
}
