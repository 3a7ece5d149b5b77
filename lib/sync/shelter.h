/* sync/shelter.h: the files of an OCI layout, in a folder or in a tar archive. Threads may share
 * it.
 *
 * A folder changes file by file. An archive is written anew beside the old one, keeping what that
 * held, and replaces it only at img_shelter_finish(). */
#pragma once

#include "core/stream.h"
#include "task/task.h"

typedef struct ImgShelter ImgShelter;

/* What is at @path need not exist yet. */
ImgShelter *img_shelter_open(const char *path, gboolean is_archive, GError **error);
void img_shelter_free(ImgShelter *shelter);

/* Where the bytes of @name are: {path, offset, size}; NULL if nowhere. The caller owns it. */
json_t *img_shelter_find(ImgShelter *shelter, const char *name);

/* A file that fails part-way leaves no trace. */
gboolean img_shelter_write(ImgShelter *shelter, const char *name, ImgStream content, gint64 size,
                           GError **error);
gboolean img_shelter_write_bytes(ImgShelter *shelter, const char *name, const void *data,
                                 gsize size, GError **error);

/* Waits until no other process is finishing what is at the same path, keeps others waiting until
 * img_shelter_finish(), and takes note of what they have written. */
gboolean img_shelter_claim(ImgShelter *shelter, GError **error);
gboolean img_shelter_finish(ImgShelter *shelter, GError **error);
