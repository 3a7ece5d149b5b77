/* layer/expand.h: the tar of a layer from its blob, as it is read. ISA-L does that three times as
 * fast as the zlib under libarchive. */
#pragma once

#include "core/stream.h"
#include "oci/descriptor.h"

typedef struct ImgExpander ImgExpander;

/* @compression is gzip or zstd. */
ImgExpander *img_expander_new(ImgCompression compression, ImgStream blob);

/* It fills every buffer but the last. */
ImgStream img_expander_stream(ImgExpander *expander);

void img_expander_free(ImgExpander *expander);
