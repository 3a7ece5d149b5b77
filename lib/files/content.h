/* files/content.h: a file's bytes, and the git blob id that stands for them in a key. */
#pragma once

#include "core/error.h"
#include "core/stream.h"

typedef struct ImgContent ImgContent;

/* The blob id of the file at @path. */
char *img_content_id(const char *path, GError **error);

/* The blob id of a file that holds @text. */
char *img_content_id_of_text(const char *text);

/* Opens the file at @path, which must still have the blob id @id. Borrows @path and @id. */
ImgContent *img_content_open(const char *path, const char *id, GError **error);

gint64 img_content_size(const ImgContent *content);

/* The last bytes are given only if the whole file had its blob id, so no reader can finish a copy
 * of a changed file. */
ImgStream img_content_stream(ImgContent *content);

void img_content_free(ImgContent *content);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgContent, img_content_free)
