/* layer/tarball.h: nodes as a layer's tar. Published digests depend on every byte of it, so it is
 * written here and not by a library whose output may change with its version or the locale. */
#pragma once

#include "core/list.h"
#include "core/node.h"
#include "core/stream.h"

typedef struct ImgTarball ImgTarball;

/* Gives the content of a node that has no spool. */
typedef ImgStream (*ImgContentFunc)(const ImgNode *node, void *data);

/* Borrows @nodes, which are written in their order. @open may be NULL. */
ImgTarball *img_tarball_new(const GPtrArray *nodes, ImgContentFunc open, void *data);
ImgStream img_tarball_stream(ImgTarball *tarball);
void img_tarball_free(ImgTarball *tarball); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgTarball, img_tarball_free)
