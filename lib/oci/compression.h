/* oci/compression.h: how a layer is compressed, and the media types that say so. */
#pragma once

#include <glib.h>

typedef enum { IMG_GZIP, IMG_ZSTD, IMG_UNCOMPRESSED } ImgCompression;

/* The words for IMG_GZIP and IMG_ZSTD. They end with NULL. */
extern const char *const IMG_COMPRESSIONS[];

ImgCompression img_compression_of(const char *media_type);

/* OCI's media type for a layer with @compression. */
const char *img_compression_type(ImgCompression compression);
