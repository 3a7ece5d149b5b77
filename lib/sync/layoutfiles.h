/* sync/layoutfiles.h: the files of an OCI layout, in a folder or in a tar archive. Threads may
 * share it.
 *
 * A folder changes file by file. An archive is written anew beside the old one, keeping what that
 * held, and replaces it only at img_layoutfiles_finish(). */
#pragma once

#include "core/stream.h"
#include "task/task.h"

typedef struct ImgLayoutFiles ImgLayoutFiles;

/* What is at @path need not exist yet. */
ImgLayoutFiles *img_layoutfiles_open(const char *path, gboolean is_archive, GError **error);
void img_layoutfiles_free(ImgLayoutFiles *files);

/* Where some bytes are. */
typedef struct {
    char *path;
    gint64 offset, size;
} ImgExtent;

void img_extent_free(ImgExtent *extent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgExtent, img_extent_free)

/* Where the bytes of the file @name are; NULL if they are nowhere. */
ImgExtent *img_layoutfiles_find(ImgLayoutFiles *files, const char *name);

/* A file that fails part-way leaves no trace. */
gboolean img_layoutfiles_write(ImgLayoutFiles *files, const char *name, ImgStream content,
                               gint64 size, GError **error);
gboolean img_layoutfiles_write_bytes(ImgLayoutFiles *files, const char *name, const void *data,
                                     gsize size, GError **error);

/* Waits until no other process is finishing what is at the same path, keeps others waiting until
 * img_layoutfiles_finish(), and takes note of what they have written. */
gboolean img_layoutfiles_claim(ImgLayoutFiles *files, GError **error);
gboolean img_layoutfiles_finish(ImgLayoutFiles *files, GError **error);
