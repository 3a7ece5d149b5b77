/* registry/registry.h: tags, manifests and images in a registry.
 * A @repository is in full, and a @version is a tag or a digest. The caller owns every result.
 * IMG_ERROR_NOT_FOUND always means that the registry said so. */
#pragma once

#include "oci/manifest.h"
#include "registry/client.h"

/* Every tag, in no order. A repository that does not exist has none. */
ImgList *img_registry_tags(ImgRegistry *registry, ImgTask *task, const char *repository,
                           GError **error);

/* Lists every tag, and sets *@pages to the number of requests that it took. */
ImgList *img_registry_tags_counted(ImgRegistry *registry, ImgTask *task, const char *repository,
                                   guint *pages, GError **error);

/* Asks with HEAD, which costs no pull quota. */
char *img_registry_digest(ImgRegistry *registry, ImgTask *task, const char *repository,
                          const char *version, GError **error);

/* Asks for the digest with HEAD, and sets *@may_be_index unless the answer rules out an index. */
char *img_registry_head(ImgRegistry *registry, ImgTask *task, const char *repository,
                        const char *version, gboolean *may_be_index, GError **error);

ImgManifest *img_registry_manifest(ImgRegistry *registry, ImgTask *task, const char *repository,
                                   const char *version, GError **error);

/* The manifest @digest. Unless it was put aside, it is fetched and put aside. */
ImgManifest *img_registry_kept_manifest(ImgRegistry *registry, ImgTask *task,
                                        const char *repository, const char *digest, GError **error);

/* Where @indexed is given, it tells whether the registry now lists the manifest as a referrer. */
gboolean img_registry_put_manifest(ImgRegistry *registry, ImgTask *task, const char *repository,
                                   const char *version, const ImgManifest *manifest,
                                   gboolean *indexed, GError **error);

/* Points @tag at the manifest @digest, which is fetched unless it was put aside, and reads it back
 * unless it is @movable by others. */
gboolean img_registry_tag(ImgRegistry *registry, ImgTask *task, const char *repository,
                          const char *digest, const char *tag, gboolean movable, GError **error);

/* Deletes a manifest, and with it every tag that points there. Google's registry wants the @tags
 * deleted first, which is done in their order. */
gboolean img_registry_delete(ImgRegistry *registry, ImgTask *task, const char *repository,
                             const char *digest, const ImgList *tags, GError **error);

/* The descriptors of the manifests whose subject is @digest. IMG_ERROR_NOT_FOUND if the registry
 * has no referrers API. Quay's answer may be a minute old, so those that this client has attached
 * are added to it. */
GPtrArray *img_registry_referrers(ImgRegistry *registry, ImgTask *task, const char *repository,
                                  const char *digest, GError **error);

/* Asks with HEAD. -1 on failure. */
gint64 img_registry_blob_size(ImgRegistry *registry, ImgTask *task, const char *repository,
                              const char *digest, GError **error);

/* A small blob, of at most @limit bytes, verified. */
GBytes *img_registry_blob(ImgRegistry *registry, ImgTask *task, const char *repository,
                          const char *digest, gsize limit, GError **error);
