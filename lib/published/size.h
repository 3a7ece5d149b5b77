/* published/size.h: what any image's bytes are, and what a runner that has another must pull. */
#pragma once

#include "hosts/hosts.h"
#include "layer/waste.h"

typedef struct {
    ImgStack *stack, *other; /* One that only the engine has is as `compression` would push it. */
    ImgWeights *weights;     /* NULL unless the layers were read. */
    GPtrArray *waste;        /* NULL unless the layers were read. */
} ImgSize;

/* Each image is a published name, with or without one of its tags, or a reference. @other and
 * @platform may be NULL. Fills @size, which must be zeroed. */
gboolean img_size_measure(ImgHosts *hosts, ImgTask *task, const char *image, const char *other,
                          const ImgPlatform *platform, gboolean reads_layers, ImgSize *size,
                          GError **error);
void img_size_clear(ImgSize *size);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgSize, img_size_clear)
