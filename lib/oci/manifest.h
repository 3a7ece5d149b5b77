/* oci/manifest.h: a manifest or an index. Its digest covers its exact bytes, so those are
 * what is stored and sent; the parsed form is only read. */
#pragma once

#include "core/json.h"

#define IMG_TYPE_OCI_INDEX "application/vnd.oci.image.index.v1+json"
#define IMG_TYPE_OCI_MANIFEST "application/vnd.oci.image.manifest.v1+json"
#define IMG_TYPE_DOCKER_LIST "application/vnd.docker.distribution.manifest.list.v2+json"
#define IMG_TYPE_DOCKER_MANIFEST "application/vnd.docker.distribution.manifest.v2+json"

enum { IMG_MANIFEST_LIMIT = 4 << 20 };

typedef struct {
    GBytes *bytes;
    char *digest;
    char *media_type;
    json_t *json;
} ImgManifest;

/* Fails unless every descriptor in @bytes has a valid digest and size. */
ImgManifest *img_manifest_new(GBytes *bytes, GError **error);

void img_manifest_free(ImgManifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgManifest, img_manifest_free)

/* An index's descriptors, borrowed; NULL if this is not an index. */
json_t *img_manifest_children(const ImgManifest *manifest);

/* Whether an index's entry is a blob and not a manifest, as in BuildKit's cache. */
gboolean img_descriptor_is_blob(const json_t *descriptor);

/* The descriptors of its config and layers, or of an index's blobs. The caller owns these two. */
json_t *img_manifest_blobs(const ImgManifest *manifest);

/* A descriptor of the manifest itself. */
json_t *img_manifest_descriptor(const ImgManifest *manifest);

/* Whether @described, a descriptor's platform or an image's config, is "os/arch[/variant]". */
gboolean img_platform_matches(const json_t *described, const char *platform);
