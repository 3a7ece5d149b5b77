/* recipe/stages.h: the stages of a user's Dockerfile, and the images that they draw on. Pure. */
#pragma once

#include "recipe/step.h"

/* One mention of an image or a stage: in FROM, COPY --from, RUN --mount or "# syntax=". */
typedef struct {
    const ImgStep *step;
    gsize start; /* Where it is in the step's text. */
    char *written;
    char *name;        /* With its ARGs filled in. */
    gboolean is_image; /* Not a stage, nor scratch. */
    gboolean needed;   /* The target is made with it. */
    char *stand_in;    /* What the caller has put here to be written in its place; else NULL. */
} ImgSource;

typedef struct {
    ImgSteps *steps;
    GPtrArray *sources;      /* Of ImgSource, in their order. */
    const ImgSource *syntax; /* The front end, or NULL. */
    const ImgSource *origin; /* The image at the bottom of the target; NULL for scratch. */
    GPtrArray *stages;       /* One for each FROM. What they hold is private. */
} ImgStages;

/* Reads @dockerfile. ARGs are filled in from @arguments and from their defaults. A NULL @target is
 * the last stage. */
ImgStages *img_stages_read(const char *dockerfile, const ImgMap *arguments, const char *target,
                           GError **error);
void img_stages_free(ImgStages *stages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgStages, img_stages_free)

/* The steps without the stages that the target does not need, so that they end with the target. The
 * other stages keep their numbers and their lines. */
ImgSteps *img_stages_prune(const ImgStages *stages);

/* Adds @step, which is one of those of @stages, to @steps, with its sources' stand-ins. */
void img_stages_rewrite(const ImgStages *stages, const ImgStep *step, ImgSteps *steps);
