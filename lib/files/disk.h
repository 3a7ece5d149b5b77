/* files/disk.h: changes to the file system. Whatever writes a file makes its folder first. */
#pragma once

#include "core/error.h"
#include "core/stream.h"

/* Sets @error from errno, as "cannot <verb> <path>: <why>", and returns FALSE. */
gboolean img_disk_fail(GError **error, const char *verb, const char *path);

gboolean img_disk_make_folder(const char *path, GError **error);

/* Replaces @path atomically. A @size of -1 means that @data is a string. */
gboolean img_disk_write(const char *path, const void *data, gssize size, GError **error);

/* Replaces @path atomically with all of @content. */
gboolean img_disk_write_stream(const char *path, ImgStream content, GError **error);

gboolean img_disk_link(const char *target, const char *path, GError **error);

/* Removes @path and all under it, as far as it can, following no links. */
void img_disk_remove(const char *path);
