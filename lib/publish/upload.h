/* publish/upload.h: sending an image to a registry without the engine.
 *
 * A blob is compressed and sent once in a run, however many images have it, and mounted in the
 * other repositories. One that a repository has is not sent, so a push that was killed goes on
 * where it stopped. A machine that does not remember where a layer went looks for it in the
 * repositories of the catalog's other images. The manifest comes last, so no tag ever names an
 * incomplete image. */
#pragma once

#include "hosts/hosts.h"
#include "layer/assembly.h"

typedef struct {
    const ImgAssembly *image;
    ImgCompression compression;
    const char *repository, *tag;
    /* Each of these may be NULL. */
    const ImgStack *base; /* It has the layers that the image does not hold. */
    const ImgStack
        *before; /* An earlier image in the repository, whose blobs need no compressing. */
    const char *neighbour; /* A repository on the same host that may have some of the blobs. */
    gboolean keeps_blobs;  /* Each layer has its blob, and no other of the same content will do. */
} ImgUpload;

/* Sends the blobs of the image's known layers, as far as it can, and no manifest. Others may read
 * the image meanwhile. */
void img_upload_ahead(ImgHosts *hosts, ImgTask *parent, const ImgUpload *upload);

/* Returns the manifest that the tag now names. */
ImgManifest *img_upload_image(ImgHosts *hosts, ImgTask *parent, const ImgUpload *upload,
                              GError **error);
