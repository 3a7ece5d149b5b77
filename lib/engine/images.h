/* engine/images.h: the images in an engine's store. An @image is an id or a reference, and
 * a @repository is in full. The caller owns every result. */
#pragma once

#include "engine/engine.h"
#include "registry/client.h"

/* The engine's description of it; IMG_ERROR_NOT_FOUND if it is not there. */
json_t *img_image_inspect(ImgEngine *engine, ImgTask *task, const char *image, GError **error);

/* A pull or a push ends when it has made no progress for the `timeout` that @registry has for its
 * host, by default five minutes. */

/* The engine's description of it, after pulling it with the user's credentials if need be.
 * @platform may be NULL. */
json_t *img_image_obtain(ImgEngine *engine, ImgRegistry *registry, ImgTask *task, const char *image,
                         const char *platform, GError **error);

gboolean img_image_tag(ImgEngine *engine, ImgTask *task, const char *image, const char *repository,
                       const char *tag, GError **error);

/* Returns the digest that the engine says it pushed. */
char *img_image_push(ImgEngine *engine, ImgRegistry *registry, ImgTask *task,
                     const char *repository, const char *tag, GError **error);

/* Removes a tag, and the image with its last one, unless something uses it. */
gboolean img_image_remove(ImgEngine *engine, ImgTask *task, const char *image, GError **error);

/* Makes an image with no files. */
gboolean img_image_make_empty(ImgEngine *engine, ImgTask *task, const char *name, GError **error);
