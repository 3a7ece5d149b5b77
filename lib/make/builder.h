/* make/builder.h: one call to the engine's builder on behalf of a target. */
#pragma once

#include "files/lease.h"
#include "make/stocks.h"
#include "recipe/context.h"
#include "recipe/cut.h"

/* A step of a build that failed, and the state before it. */
typedef struct {
    char *failure;
    ImgCut *cut;
    char *image; /* The id of that state. */
    gboolean is_offline;
} ImgFailedStep;

/* Accepts NULL. */
void img_failed_step_free(ImgFailedStep *step);

/* Each member may be NULL. */
typedef struct {
    const ImgMap *shared;        /* From img_prepare_find_shared(). */
    ImgFailedStep **failed_step; /* Gets the first step that fails, for the caller to own. */
    /* Is called while the finished image is loaded, and may read its known layers. */
    void (*meanwhile)(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                      const ImgAssembly *image);
} ImgMakeOptions;

typedef struct {
    ImgHosts *hosts;
    const ImgTarget *target;
    ImgMakeOptions options;
    ImgStocks *stocks;
    ImgMap *compiled; /* The digest of each wheel of make/compiled.h -> its ImgNode. May be NULL. */
    ImgEngine *engine;
    gint64 newest; /* No file that the build starts from has a later time, in nanoseconds. */
} ImgTargetBuilder;

/* Fills in the engine and the time of @builder, sees that the engine has room, and has it pull all
 * that the target starts from. A parent that is not published must be there already. */
gboolean img_builder_start(ImgTargetBuilder *builder, ImgTask *task, GError **error);

/* Borrowed: the image of @pin, which the engine pulls if it lacks it. */
const ImgLocalImage *img_builder_pull(const ImgTargetBuilder *builder, ImgTask *task,
                                      const ImgPin *pin, GError **error);

/* Adds to @files the compiled wheels among @set, for the pip step. They are put in @scratch. */
gboolean img_builder_add_compiled(const ImgTargetBuilder *builder, const ImgPackageSet *set,
                                  const ImgScratch *scratch, ImgFileSet *files, GError **error);

/* The files of @context with all that its steps are given. Those from the mirror are put in
 * @scratch. */
ImgFileSet *img_builder_supply(const ImgTargetBuilder *builder, ImgTask *task,
                               const ImgContext *context, const ImgBuilderTraits *traits,
                               const ImgScratch *scratch, GError **error);

typedef enum {
    IMG_BUILD_CACHED,
    IMG_BUILD_UNCACHED,
    IMG_BUILD_PART, /* Uncached, and without the recipe's arguments. */
} ImgBuildMode;

/* Builds @context as @tag, again if a download broke. The image gets the variables that its last
 * step has recorded: see recipe/activation.h. */
ImgLocalImage *img_builder_run(const ImgTargetBuilder *builder, ImgTask *parent,
                               const ImgContext *context, const char *tag, ImgBuildMode mode,
                               GError **error);
