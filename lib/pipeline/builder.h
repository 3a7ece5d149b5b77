/* pipeline/builder.h: one call to the engine's builder on behalf of a target. */
#pragma once

#include "pipeline/plan.h"
#include "recipe/context.h"
#include "recipe/cut.h"

typedef struct {
    ImgHosts *hosts;
    const ImgTarget *target;
    ImgEngine *engine;
    gint64 newest; /* No file that the build starts from has a later time, in nanoseconds. */
} ImgPlanBuilder;

/* Fills in the rest of @builder, sees that the engine has room, and has it pull all that the plan
 * starts from. */
gboolean img_builder_start(ImgPlanBuilder *builder, ImgTask *task, GError **error);

/* Has the engine pull one of those. The result is borrowed. */
const ImgLocalImage *img_builder_pull(const ImgPlanBuilder *builder, ImgTask *task,
                                      const ImgPin *pin, GError **error);

typedef enum {
    IMG_BUILD_CACHED,
    IMG_BUILD_UNCACHED,
    IMG_BUILD_PART, /* Uncached, and without the recipe's arguments. */
} ImgBuildMode;

/* Builds @context as @tag, again if a download broke. The caller owns the result. */
ImgLocalImage *img_builder_run(const ImgPlanBuilder *builder, ImgTask *parent,
                               const ImgContext *context, const char *tag, ImgBuildMode mode,
                               GError **error);

/* The proxy variables that a step has. The caller owns the map. */
ImgMap *img_builder_proxies(void);

/* A step that failed, for a run that asks for it. */
struct ImgWreck {
    char *failure;
    ImgCut *cut;
    char *image; /* The id of the state before it. */
};

void img_wreck_free(ImgWreck *wreck); /* Accepts NULL. */
