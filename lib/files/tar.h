/* files/tar.h: a file set as a stream of tar. Equal sets give equal bytes: entries are sorted,
 * owned by root and dated 1970. A file that has changed on disk since it was added breaks the
 * stream off. */
#pragma once

#include "core/stream.h"
#include "files/fileset.h"

typedef struct ImgTar ImgTar;

/* Borrows @files. */
ImgTar *img_tar_new(const ImgFileSet *files);
ImgStream img_tar_stream(ImgTar *tar);
void img_tar_free(ImgTar *tar);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgTar, img_tar_free)
