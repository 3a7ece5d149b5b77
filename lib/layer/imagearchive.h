/* layer/imagearchive.h: an assembly as the archive that an engine loads. Layers that the engine has
 * are named but left out. It is both Docker's kind of archive and an OCI layout, since the classic
 * store reads only the first, and the others allow such gaps only in the second. */
#pragma once

#include "layer/assembly.h"

typedef struct ImgImageArchive ImgImageArchive;

/* The image is to be called @name. Of the layers in its @manifest, @included has those to send, as
 * ImgLayer: each as its tar or as its blob, whichever the manifest names. Borrows the layers. */
ImgImageArchive *img_image_archive_new(const ImgAssembly *assembly, const ImgManifest *manifest,
                                       const GPtrArray *included, const char *name, GError **error);
ImgStream img_image_archive_stream(ImgImageArchive *archive);
void img_image_archive_free(ImgImageArchive *archive); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgImageArchive, img_image_archive_free)
