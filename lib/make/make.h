/* make/make.h: from a target to an image in the engine. Builds, the trials of `update`, `shell`
 * and the parents that packages are solved on all get theirs here, and so see what is published. */
#pragma once

#include "hosts/timings.h"
#include "layer/assembly.h"
#include "make/builder.h"

/* Immutable once it is returned. */
typedef struct {
    const ImgTarget *target;
    ImgLocalImage *local;  /* Under img_target_local_tag(); NULL if it could not be made. */
    ImgAssembly *assembly; /* Its layers; NULL if only the engine has them. */
    ImgTimings timings;
    GError *error; /* Why it could not be made; else NULL. */
} ImgImage;

/* Always returns an image, which borrows @target. A parent that is neither published nor made by
 * this run is made first, and not checked. An own Dockerfile's image stays as it was built. One
 * that holds one of its secrets has failed. */
ImgImage *img_make(ImgHosts *hosts, ImgTask *task, const ImgTarget *target, ImgMakeOptions options);
void img_image_free(ImgImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgImage, img_image_free)

/* Runs the target's recipe as far as its package @step, which is also given the files @orders: see
 * images/runtime/packages/install.sh. What is returned, under @tag, holds only the answer. */
ImgLocalImage *img_make_solution(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                                 const ImgPackageStep *step, const ImgFileSet *orders,
                                 const char *tag, GError **error);
