/* files/tar.h: nodes or a file set as a stream of tar. Published digests depend on every byte of
 * it, so it is written here and not by a library whose output may change with its version or
 * locale. */
#pragma once

#include "core/node.h"
#include "core/stream.h"
#include "files/fileset.h"

typedef struct ImgTar ImgTar;

/* Borrows @files. Entries are sorted and owned by root, and one with no time of its own has the
 * present one. A file that has changed on disk since it was added breaks the stream off. */
ImgTar *img_tar_new(const ImgFileSet *files);

/* Gives the content of a node that has no spool. */
typedef ImgStream (*ImgContentFunc)(const ImgNode *node, void *data);

/* Borrows @nodes, which are written in their order. @open may be NULL. */
ImgTar *img_tar_new_of_nodes(const GPtrArray *nodes, ImgContentFunc open, void *data);

/* Of gint64: where the content of each of @nodes starts in their tar. No content is read. */
GArray *img_tar_locate(const GPtrArray *nodes);

/* Has the archive begin with an entry for its top folder. An engine takes a context for a tar only
 * if its first kilobyte has an entry, and any other entry's extended header fills that. */
void img_tar_add_top(ImgTar *tar);

ImgStream img_tar_stream(ImgTar *tar);
void img_tar_free(ImgTar *tar);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgTar, img_tar_free)
