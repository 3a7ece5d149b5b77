/* oci/descriptor.h: a pointer to a blob or a manifest. Immutable; threads may share it. */
#pragma once

#include "core/json.h"
#include "oci/platform.h"

#define IMG_ANNOTATION_REF_NAME "org.opencontainers.image.ref.name"

typedef struct {
    char *media_type; /* May be NULL. */
    char *digest;     /* As it was written: see img_digest_is_valid(). */
    gint64 size;      /* Below 0 if it states none. */
    gboolean has_platform;
    ImgPlatform platform;
    gboolean is_foreign; /* A Windows base layer, which stays with its vendor. */
    char *attests;       /* For BuildKit's attestations: the digest of their image. Else NULL. */
    char *ref_name;      /* Its name in a layout's index, or NULL. */
    ImgMap *annotations; /* May be NULL. */
    char *as_written;    /* Its JSON, so that a new index loses none of its fields. */
} ImgDescriptor;

/* @ref_name may be NULL. */
ImgDescriptor *img_descriptor_new(const char *media_type, const char *digest, gint64 size,
                                  const char *ref_name);
ImgDescriptor *img_descriptor_ref(const ImgDescriptor *descriptor);
void img_descriptor_unref(ImgDescriptor *descriptor); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgDescriptor, img_descriptor_unref)

/* Whether an index's entry is a blob and not a manifest, as in BuildKit's cache. */
gboolean img_descriptor_is_blob(const ImgDescriptor *descriptor);

/* Borrowed: the one in @descriptors with @digest, or NULL. */
const ImgDescriptor *img_descriptors_find(const GPtrArray *descriptors, const char *digest);

ImgDescriptor *img_descriptor_read(const json_t *written);
GPtrArray *img_descriptors_read(const json_t *array);
json_t *img_descriptors_write(const GPtrArray *descriptors);

/* How a layer is compressed, as its media type says. */
typedef enum { IMG_GZIP, IMG_ZSTD, IMG_UNCOMPRESSED } ImgCompression;

/* The words for IMG_GZIP and IMG_ZSTD. They end with NULL. */
extern const char *const IMG_COMPRESSIONS[];

ImgCompression img_compression_of(const char *media_type);

/* OCI's media type for a layer with @compression. */
const char *img_compression_type(ImgCompression compression);
