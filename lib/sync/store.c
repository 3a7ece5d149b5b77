/* A store in a registry. */
#include "sync/store.h"

#include "oci/ref.h"
#include "registry/registry.h"
#include "sync/upload.h"

static ImgList *get_tags(ImgStore *store, ImgTask *task, GError **error)
{
    return img_registry_tags(store->owner, task, store->name, error);
}

static char *get_digest(ImgStore *store, ImgTask *task, const char *version, gboolean *may_be_index,
                        GError **error)
{
    return img_registry_head(store->owner, task, store->name, version, may_be_index, error);
}

static ImgManifest *get_manifest(ImgStore *store, ImgTask *task, const char *version,
                                 GError **error)
{
    return img_registry_manifest(store->owner, task, store->name, version, error);
}

static GPtrArray *get_referrers(ImgStore *store, ImgTask *task, const char *digest, GError **error)
{
    return img_registry_referrers(store->owner, task, store->name, digest, error);
}

static ImgBlob *get_blob(ImgStore *store, ImgTask *task, const ImgDescriptor *descriptor,
                         GError **error)
{
    return img_blob_download(store->owner, task, store->name, descriptor, error);
}

static gboolean has_blob(ImgStore *store, ImgTask *task, const char *digest, GError **error)
{
    g_autofree char *path = g_strconcat("blobs/", digest, NULL);
    ImgCall call = {store->name, path, "pull,push", .request = {.method = "HEAD"}};
    g_autoptr(ImgResponse) response = img_registry_call(store->owner, task, &call, error);
    return response != NULL;
}

static gboolean put_manifest(ImgStore *store, ImgTask *task, const char *version,
                             const ImgManifest *manifest, gboolean *indexed, GError **error)
{
    return img_registry_put_manifest(store->owner, task, store->name, version, manifest, indexed,
                                     error);
}

ImgStore *img_store_in_registry(ImgRegistry *registry, const char *repository)
{
    static const ImgStoreType type = {get_tags, get_digest, get_manifest,    get_referrers,
                                      get_blob, has_blob,   img_upload_blob, put_manifest};
    ImgStore *store = g_new(ImgStore, 1);
    *store = (ImgStore){&type, g_strdup(repository), img_ref_host(repository),
                        img_registry_connections(registry, repository), .owner = registry};
    return store;
}

void img_store_free(ImgStore *store)
{
    if (!store)
        return;
    g_free(store->name);
    g_free(store->host);
    g_free(store->prefix);
    g_free(store);
}
