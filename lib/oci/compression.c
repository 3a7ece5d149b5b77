#include "oci/compression.h"

#include "core/text.h"

const char *const IMG_COMPRESSIONS[] = {"gzip", "zstd", NULL};

ImgCompression img_compression_of(const char *media_type)
{
    if (g_str_has_suffix(img_text_or(media_type, ""), "gzip"))
        return IMG_GZIP;
    return g_str_has_suffix(img_text_or(media_type, ""), "zstd") ? IMG_ZSTD : IMG_UNCOMPRESSED;
}

const char *img_compression_type(ImgCompression compression)
{
    static const char *const types[] = {
        [IMG_GZIP] = "application/vnd.oci.image.layer.v1.tar+gzip",
        [IMG_ZSTD] = "application/vnd.oci.image.layer.v1.tar+zstd",
        [IMG_UNCOMPRESSED] = "application/vnd.oci.image.layer.v1.tar",
    };
    return types[compression];
}
