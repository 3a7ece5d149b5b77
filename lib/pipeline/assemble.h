/* pipeline/assemble.h: from a plan to the image that is checked and published.
 *
 * What the components add to the base is split into layers, and the image of those is loaded into
 * the engine. An entry's `files` and `run` are built on that, and all is split and loaded once
 * more. An own Dockerfile's image stays as it was built. */
#pragma once

#include "layer/assembly.h"
#include "pipeline/plan.h"
#include "pipeline/timings.h"

typedef struct {
    const ImgMap *shared; /* From img_produce_find_shared(), or NULL. */
} ImgMakeOptions;

/* Immutable once it is returned. */
typedef struct {
    const ImgTarget *target;
    ImgLocalImage *local;  /* Under img_target_local_tag(); NULL if it could not be made. */
    ImgAssembly *assembly; /* Its layers; NULL if only the engine has them. */
    ImgTimings timings;
    GError *error; /* Why it could not be made; else NULL. */
} ImgImage;

/* Always returns an image, which borrows @target. One that holds one of its secrets has failed. */
ImgImage *img_make(ImgHosts *hosts, ImgTask *task, const ImgTarget *target, ImgMakeOptions options);
void img_image_free(ImgImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgImage, img_image_free)
