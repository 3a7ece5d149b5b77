/* registry/image.h: what a registry says of an image, without its layers being pulled. */
#pragma once

#include "oci/platform.h"
#include "oci/stack.h"
#include "registry/client.h"

typedef struct {
    char *manifest; /* The digest of its own manifest. */
    ImgMap *env, *labels;
} ImgRemoteImage;

/* The image for @platform at or under @digest; IMG_ERROR_NO_PLATFORM if there is none. A NULL
 * @platform takes any, with an index's annotations over its labels. Content never changes under a
 * digest, so the answer is kept in the user's cache folder. */
ImgRemoteImage *img_registry_image(ImgRegistry *registry, ImgTask *task, const char *repository,
                                   const char *digest, const ImgPlatform *platform, GError **error);
void img_remote_image_free(ImgRemoteImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgRemoteImage, img_remote_image_free)

/* Borrowed, or NULL. @image may be NULL. */
const char *img_remote_image_label(const ImgRemoteImage *image, const char *name);

/* The layers of the image for @platform at or under @version, a tag or a digest. */
ImgStack *img_registry_stack(ImgRegistry *registry, ImgTask *task, const char *repository,
                             const char *version, const ImgPlatform *platform, GError **error);
