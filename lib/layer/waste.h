/* layer/waste.h: the bytes that CUDA images often carry for nothing. Pure. */
#pragma once

#include "layer/weights.h"

typedef struct {
    const char *kind; /* static-libraries, second-copy, cache or hidden */
    char *what;
    const char *advice;
    gint64 bytes;
    ImgList *paths; /* The largest few. */
} ImgWaste;

/* Of ImgWaste: each of a megabyte or more, the largest first. */
GPtrArray *img_waste_find(const ImgWeights *weights);
