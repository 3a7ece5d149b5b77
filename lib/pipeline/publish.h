/* pipeline/publish.h: getting images and tags into the registry. The ledger learns what is written.
 */
#pragma once

#include "ledger/move.h"
#include "pipeline/published.h"

typedef struct {
    const ImgLocalImage *local;
    const ImgAssembly *assembly; /* The same files as layers; NULL to push the engine's own. */
    const char *build;
    const ImgPlatform *platform;
    ImgCompression compression;
    const ImgPin *base;     /* This may be NULL, */
    const ImgStack *before; /* and these too: see ImgPush. */
    const char *neighbour;
} ImgPublication;

/* Pushes the image as a new build, and confirms at the registry that it is that image. What cannot
 * be pushed directly is left to the engine. The caller owns the result. */
ImgArtifact *img_publish_image(ImgHosts *hosts, ImgTask *task, ImgPublished *published,
                               const ImgPublication *publication, GError **error);

/* Adds a mark of @kind, under the checks @hash, to a published image. */
gboolean img_publish_mark(ImgTask *task, ImgPublished *published, const ImgArtifact *artifact,
                          ImgMarkKind kind, const char *hash, GError **error);

/* Writes the tag of @move, to point at @digest. */
gboolean img_publish_move(ImgTask *task, ImgPublished *published, const ImgTagMove *move,
                          const char *digest, GError **error);
