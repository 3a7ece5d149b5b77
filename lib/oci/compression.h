/* oci/compression.h: how a layer is compressed, and the media types that say so. */
#pragma once

#include <glib.h>

typedef enum { IMG_GZIP, IMG_ZSTD, IMG_UNCOMPRESSED } ImgCompression;

/* The words for the first two. They end with NULL. */
extern const char *const IMG_COMPRESSIONS[];

ImgCompression img_compression_of(const char *media_type);

/* OCI's media type for such a layer. */
const char *img_compression_type(ImgCompression compression);
