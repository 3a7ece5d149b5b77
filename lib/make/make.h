/* make/make.h: from a target to an image in the engine. Builds, the trials of `update`, `shell`
 * and the parents that packages are solved on all get theirs here, and so see what is published. */
#pragma once

#include "hosts/timings.h"
#include "layer/assembly.h"
#include "make/builder.h"

/* How much of what an image adds to its base was known before it was begun. Bytes are of files. */
typedef struct {
    guint layers, known_layers;
    gint64 bytes, known_bytes;
} ImgReuse;

/* Immutable once it is returned. */
typedef struct {
    const ImgTarget *target;
    ImgTarget *settled;    /* What it was made as: that, or a variant from img_make_settle(). */
    ImgLocalImage *local;  /* Under img_target_local_tag(); NULL if it could not be made. */
    ImgAssembly *assembly; /* Its layers; NULL if only the engine has them. */
    ImgStocks *stocks;     /* What those were taken from, where they were known. */
    ImgReuse reuse;
    ImgTimings timings;
    GError *error; /* Why it could not be made; else NULL. */
} ImgImage;

/* Always returns an image, which borrows @target. A parent or a donor that is neither published nor
 * made by this run is made first, and not checked. An own Dockerfile's image stays as it was built.
 * One that holds one of its secrets has failed. */
ImgImage *img_make(ImgHosts *hosts, ImgTask *task, const ImgTarget *target, ImgMakeOptions options);
void img_image_free(ImgImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgImage, img_image_free)

/* Makes the parent of @target, if it has one that is neither published nor made yet. */
gboolean img_make_parent(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                         ImgMakeOptions options, GError **error);

/* The builder's target as it can be built: with its packages solved, if it has a project file and
 * is not locked, and with a wheel for each package to compile. Only those two need an engine. */
ImgTarget *img_make_settle(ImgTargetBuilder *builder, ImgTask *task, GError **error);
