/* publish/push.h: getting an image, and its parts, into the registry. */
#pragma once

#include "plan/target.h"
#include "published/published.h"

typedef struct {
    const ImgLocalImage *local;
    const ImgAssembly *assembly; /* The same files as layers; NULL to push the engine's own. */
    const char *build;
    const ImgPlatform *platform;
    ImgCompression compression;
    /* Each of these may be NULL: see ImgUpload. */
    const ImgPin *base;
    const ImgStack *before;
    const char *neighbour;
} ImgPush;

/* Pushes the image as a new build, and confirms at the registry that it is that image. The engine
 * pushes it only where this process cannot reach the registry or a layer. */
ImgArtifact *img_push(ImgHosts *hosts, ImgTask *task, ImgPublished *published, const ImgPush *push,
                      GError **error);

/* Pushes those of the target's parts that the registry lacks. A failure is only a note. */
void img_part_cache_fill(ImgHosts *hosts, ImgTask *task, const ImgTarget *target);
