/* files/tar.h: a file set as a stream of tar. Entries are sorted and owned by root, and one
 * with no time of its own has the present one. A file that has changed on disk since it was added
 * breaks the stream off. */
#pragma once

#include "core/stream.h"
#include "files/fileset.h"

typedef struct ImgTar ImgTar;

/* Borrows @files. */
ImgTar *img_tar_new(const ImgFileSet *files);

/* Has the archive begin with an entry for its top folder. An engine takes a context for a tar only
 * if its first kilobyte has an entry, and any other entry's extended header fills that. */
void img_tar_add_top(ImgTar *tar);

ImgStream img_tar_stream(ImgTar *tar);
void img_tar_free(ImgTar *tar);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgTar, img_tar_free)
