/* sync/store.h: one end of a copy: a repository in a registry, or one in an OCI layout.
 * Threads may share a store. What is absent is IMG_ERROR_NOT_FOUND. */
#pragma once

#include "oci/manifest.h"
#include "sync/blob.h"

typedef struct ImgStore ImgStore;

/* Opens the blob at its start; it may be called again if a write has to start over. */
typedef ImgBlob *(*ImgBlobSource)(void *data, GError **error);

typedef struct {
    ImgList *(*tags)(ImgStore *store, ImgTask *task, GError **error);
    /* Sets *@may_be_index unless it can tell that the manifest is none. */
    char *(*digest)(ImgStore *store, ImgTask *task, const char *version, gboolean *may_be_index,
                    GError **error);
    ImgManifest *(*manifest)(ImgStore *store, ImgTask *task, const char *version, GError **error);
    GPtrArray *(*referrers)(ImgStore *store, ImgTask *task, const char *digest,
                            GError **error); /* May be NULL. */
    ImgBlob *(*blob)(ImgStore *store, ImgTask *task, const ImgDescriptor *descriptor,
                     GError **error);
    gboolean (*has_blob)(ImgStore *store, ImgTask *task, const char *digest, GError **error);
    /* @holder, if given, is a repository on the same host that has the blob already. */
    gboolean (*put_blob)(ImgStore *store, ImgTask *task, const ImgDescriptor *descriptor,
                         const char *holder, ImgBlobSource source, void *data, GError **error);
    gboolean (*put_manifest)(ImgStore *store, ImgTask *task, const char *version,
                             const ImgManifest *manifest, gboolean *indexed, GError **error);
} ImgStoreType;

struct ImgStore {
    const ImgStoreType *type;
    char *name; /* For a registry, the repository in full. */
    char *host; /* What stores must have in common to share blobs and a cap. */
    guint connections;
    void *owner;       /* Borrowed: its ImgRegistry or ImgLayout. */
    char *prefix;      /* In a layout, what comes before its tags. */
    gboolean untagged; /* A listing has shown it to have no tags. */
};

ImgStore *img_store_in_registry(ImgRegistry *registry, const char *repository);
void img_store_free(ImgStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgStore, img_store_free)
