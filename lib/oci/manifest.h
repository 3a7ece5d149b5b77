/* oci/manifest.h: a manifest or an index. Its digest covers its exact bytes, so those are what is
 * stored and sent. Immutable; threads may share it. */
#pragma once

#include "core/map.h"
#include "oci/descriptor.h"

#define IMG_TYPE_OCI_INDEX "application/vnd.oci.image.index.v1+json"
#define IMG_TYPE_OCI_MANIFEST "application/vnd.oci.image.manifest.v1+json"
#define IMG_TYPE_DOCKER_LIST "application/vnd.docker.distribution.manifest.list.v2+json"
#define IMG_TYPE_DOCKER_MANIFEST "application/vnd.docker.distribution.manifest.v2+json"
#define IMG_TYPE_OCI_CONFIG "application/vnd.oci.image.config.v1+json"
#define IMG_TYPE_DOCKER_CONFIG "application/vnd.docker.container.image.v1+json"
#define IMG_TYPE_DOCKER_LAYER "application/vnd.docker.image.rootfs.diff.tar.gzip"

enum { IMG_MANIFEST_LIMIT = 4 << 20 };

typedef struct {
    GBytes *bytes;
    char *digest;
    char *media_type;
    ImgDescriptor *config; /* An index has none. */
    GPtrArray *layers;     /* Of ImgDescriptor. */
    ImgMap *annotations;
    GPtrArray *children; /* Of ImgDescriptor; NULL unless this is an index. */
} ImgManifest;

/* Fails unless every descriptor in @bytes has a valid digest and size. */
ImgManifest *img_manifest_new(GBytes *bytes, GError **error);

/* An index of @children. It has the other fields of the index @like, if that is given. */
ImgManifest *img_manifest_new_index(const GPtrArray *children, const ImgManifest *like,
                                    GError **error);

/* An OCI index of @images, which are of ImgManifest, each for its one of @platforms. */
ImgManifest *img_manifest_join(const GPtrArray *images, const GPtrArray *platforms,
                               const ImgMap *annotations, GError **error);

/* An image: OCI's if its config is, else of Docker's schema 2. */
ImgManifest *img_manifest_new_image(const ImgDescriptor *config, const GPtrArray *layers,
                                    GError **error);

/* Files that are no image, of @artifact_type. The blob of its config is IMG_EMPTY_CONFIG. */
#define IMG_EMPTY_CONFIG "{}"
ImgManifest *img_manifest_new_artifact(const char *artifact_type, const GPtrArray *files,
                                       GError **error);

ImgManifest *img_manifest_ref(const ImgManifest *manifest);
void img_manifest_unref(ImgManifest *manifest); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgManifest, img_manifest_unref)

/* Of its own descriptors: its config and layers, or an index's blobs. */
GPtrArray *img_manifest_blobs(const ImgManifest *manifest);
