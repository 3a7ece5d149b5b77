/* sync/copy.h: copying a manifest and all that it needs. A manifest is written only after what it
 * names, so a copy that is cut short leaves nothing that cannot be pulled. */
#pragma once

#include "sync/store.h"

typedef struct ImgCopier ImgCopier; /* Remembers what is where. Threads may share it. */

/* Borrows all three. @targets are the stores that will be copied to. Blobs that a store of
 * @left_out, which may be NULL, has are not copied. */
ImgCopier *img_copier_new(ImgTask *task, const GPtrArray *targets, const GPtrArray *left_out);
void img_copier_free(ImgCopier *copier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgCopier, img_copier_free)

/* These ask @store within its host's cap. The manifest at a digest is fetched once. */
char *img_copier_digest(ImgCopier *copier, ImgStore *store, const char *version, GError **error);
ImgManifest *img_copier_manifest(ImgCopier *copier, ImgStore *store, const char *version,
                                 GError **error);

/* Stores @manifest in @to as @version, a tag or its digest. */
gboolean img_copier_copy(ImgCopier *copier, ImgStore *from, ImgStore *to,
                         const ImgManifest *manifest, const char *version, GError **error);

/* Copies what @from's referrers API lists for @digest, and returns how many @to lacked, or -1.
 * With @dry_run it only counts. */
int img_copier_copy_referrers(ImgCopier *copier, ImgStore *from, ImgStore *to, const char *digest,
                              gboolean dry_run, GError **error);

/* {blobs, mounted, bytes, missing[]}: what has been moved, and what neither end had. */
json_t *img_copier_totals(ImgCopier *copier);
