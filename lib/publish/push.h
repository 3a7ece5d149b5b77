/* publish/push.h: getting an image, and its stocks, into the registry. */
#pragma once

#include "make/make.h"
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

/* Sends the known layers of @image, which has yet to be loaded and checked, to where @target is
 * published. No manifest names them yet. A failure is left for img_push() to meet. */
void img_push_ahead(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                    const ImgAssembly *image);

/* Pushes those of the stocks of @image that the registry lacks. A failure is only a note. */
void img_push_stocks(ImgHosts *hosts, ImgTask *parent, const ImgImage *image);
