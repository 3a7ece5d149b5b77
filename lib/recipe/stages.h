/* recipe/stages.h: the stages of a user's Dockerfile, and the images that they draw on. Pure. */
#pragma once

#include "core/list.h"
#include "core/map.h"

/* One mention of an image or a stage: in FROM, COPY --from, RUN --mount or "# syntax=". */
typedef struct {
    gsize start, end; /* Where it is written. */
    guint line;
    char *name;        /* With its ARGs filled in. */
    gboolean is_image; /* Not a stage, nor scratch. */
    gboolean needed;   /* The target is made with it. */
} ImgSource;

typedef struct {
    char *text;
    GPtrArray *sources;      /* Of ImgSource, in their order. */
    const ImgSource *syntax; /* The front end, or NULL. */
    const ImgSource *origin; /* The image at the bottom of the target; NULL for scratch. */
    GPtrArray *stages;       /* One for each FROM. What they hold is private. */
} ImgStages;

/* ARGs are filled in from @arguments and from their defaults. A NULL @target is the last stage. */
ImgStages *img_stages_read(const char *dockerfile, const ImgMap *arguments, const char *target,
                           GError **error);
void img_stages_free(ImgStages *stages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgStages, img_stages_free)

/* The Dockerfile without the stages that its target does not need, so that it ends with the target.
 * The others keep their numbers and their lines. NULL if it needs all. The caller frees it. */
char *img_stages_prune(const ImgStages *stages);

/* Gives what to write in place of an image, or NULL with @error set. */
typedef char *(*ImgImageRewriter)(const ImgSource *source, void *data, GError **error);

/* The Dockerfile with what @rewrite gives for each image. The caller frees it. */
char *img_stages_rewrite(const ImgStages *stages, ImgImageRewriter rewrite, void *data,
                         GError **error);
