/* sync/copy.h: copying a manifest and all that it needs. A manifest is written only after what it
 * names, so a copy that is cut short leaves nothing that cannot be pulled. A copier asks a store
 * only within its host's cap on connections. */
#pragma once

#include "sync/store.h"
#include "task/parallel.h"

typedef struct ImgCopier ImgCopier; /* Remembers what is where. Threads may share it. */

/* Borrows its arguments. @targets are the stores that will be copied to. Blobs that a store of
 * @left_out, which may be NULL, has are not copied. */
ImgCopier *img_copier_new(ImgTask *task, const GPtrArray *targets, const GPtrArray *left_out);
void img_copier_free(ImgCopier *copier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgCopier, img_copier_free)

/* The digest of @version in @store, or "" if the store lacks it. */
char *img_copier_find(ImgCopier *copier, ImgStore *store, const char *version, GError **error);

/* The manifest at a digest is fetched only once. */
ImgManifest *img_copier_manifest(ImgCopier *copier, ImgStore *store, const char *version,
                                 GError **error);

/* The digest of @version in @store. Sets *@may_be_index unless the store tells that it is none. */
char *img_copier_head(ImgCopier *copier, ImgStore *store, const char *version,
                      gboolean *may_be_index, GError **error);

/* Stores @manifest in @to as @version, a tag or its digest. */
gboolean img_copier_copy(ImgCopier *copier, ImgStore *from, ImgStore *to,
                         const ImgManifest *manifest, const char *version, GError **error);

/* Copies the manifest @digest to @to, once, under no tag. Sets *@indexed to whether the referrers
 * API there took note of it. */
gboolean img_copier_copy_untagged(ImgCopier *copier, ImgStore *from, ImgStore *to,
                                  const char *digest, gboolean *indexed, GError **error);

/* For sync/referrers.h: img_once() with this copier's memory. */
gpointer img_copier_once(ImgCopier *copier, const char *key, ImgOnceWork work, void *data,
                         GDestroyNotify result_free, GError **error);

/* Of ImgDescriptor: what the referrers API of @store lists for @digest. */
GPtrArray *img_copier_referrers(ImgCopier *copier, ImgStore *store, const char *digest,
                                GError **error);

typedef struct {
    gint64 blobs, bytes; /* What has been sent. */
    gint64 mounted;      /* The blobs that did not have to be sent. */
    ImgList *missing;    /* The digests that neither end had, sorted. */
} ImgCopyTotals;

ImgCopyTotals img_copier_totals(ImgCopier *copier);
