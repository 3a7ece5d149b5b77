/* engine/images.h: the images in an engine's store. An @image is an id or a reference, and
 * a @repository is in full. The caller owns every result. */
#pragma once

#include "core/stream.h"
#include "engine/engine.h"
#include "oci/config.h"
#include "registry/client.h"

typedef struct {
    char *id;
    gint64 size;        /* -1 if the engine gives none. */
    char *architecture; /* As the engine names it; may be NULL. */
    gint64 made_at;     /* As its config says, but between 1970 and now. */
    gint64 tagged_at;   /* When it was last tagged or, if that is later, made. */
    ImgList *tags;
    ImgList *layers; /* Their diff ids. */
    ImgList *volumes;
    ImgList *shell;        /* What a SHELL line has set; mostly empty. */
    gboolean has_triggers; /* Of ONBUILD lines. */
    ImgImageConfig config;
    char *settings; /* JSON: its platform and its "config", as an image's config has them. */
} ImgLocalImage;

void img_local_image_free(ImgLocalImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgLocalImage, img_local_image_free)

/* An image's id is its config's digest on the classic store, and its manifest's on containerd's. */
gboolean img_local_image_is(const ImgLocalImage *image, const ImgManifest *manifest);

/* IMG_ERROR_NOT_FOUND if it is not there. */
ImgLocalImage *img_image_inspect(ImgEngine *engine, ImgTask *task, const char *image,
                                 GError **error);

/* The tags of all its images. */
ImgList *img_image_list_tags(ImgEngine *engine, ImgTask *task, GError **error);

/* The tags that match @glob, of the newest image first. */
ImgList *img_image_list_named(ImgEngine *engine, ImgTask *task, const char *glob, GError **error);

/* A pull or a push ends when it has made no progress for the `timeout` that @registry has for its
 * host, by default five minutes. */

/* Inspects it, after pulling it with the user's credentials if need be.
 * @platform may be NULL. */
ImgLocalImage *img_image_obtain(ImgEngine *engine, ImgRegistry *registry, ImgTask *task,
                                const char *image, const ImgPlatform *platform, GError **error);

gboolean img_image_tag(ImgEngine *engine, ImgTask *task, const char *image, const char *repository,
                       const char *tag, GError **error);

/* Returns the digest that the engine says it pushed. */
char *img_image_push(ImgEngine *engine, ImgRegistry *registry, ImgTask *task,
                     const char *repository, const char *tag, GError **error);

/* Removes a tag, and the image with its last one, unless something uses it. Without a @task it
 * cleans up, which goes on after a cancellation. */
gboolean img_image_remove(ImgEngine *engine, ImgTask *task, const char *image);

/* Removes, as far as it can, the untagged images with @label that are over @min_age seconds old. */
void img_image_prune(ImgEngine *engine, ImgTask *task, const char *label, gint64 min_age);

/* Makes an image with no files. */
gboolean img_image_make_empty(ImgEngine *engine, ImgTask *task, const char *name, GError **error);

/* Adds the images in @archive. */
gboolean img_image_load(ImgEngine *engine, ImgTask *task, ImgStream archive, GError **error);

/* Lends @take an archive of the image. The classic store first writes all the image's layers to its
 * own disk, the base's too. */
gboolean img_image_save(ImgEngine *engine, ImgTask *task, const char *id, ImgStreamFunc take,
                        void *data, GError **error);
