/* pipeline/execute.h: carrying out one image's plan: build, test, publish, promote. */
#pragma once

#include "pipeline/plan.h"
#include "verify/outcome.h"

typedef struct {
    gboolean push;
    gboolean no_promote; /* Leave `latest` alone. */
    gboolean no_build;   /* Only test and promote. */
    gboolean inventory;  /* List the packages of an image that is not pushed, too. */
} ImgBuildOptions;

typedef enum {
    IMG_STAGE_BUILD,
    IMG_STAGE_SPLIT,
    IMG_STAGE_LOAD,
    IMG_STAGE_CHECK,
    IMG_STAGE_PUSH,
    IMG_STAGES
} ImgStage;

/* What became of a plan. Immutable once it is returned. A pointer is NULL if there is nothing to
 * say. */
typedef struct {
    const ImgPlan *plan;
    ImgBuildOptions options;
    GPtrArray *problems; /* Of ImgProblem: the plan's, and later ones. */
    ImgRun run;          /* The plan's; with another hash if the checks found GPU code. */
    GPtrArray
        *members; /* Of ImgBuildResult, as the plan has them; NULL for one that was left alone. */
    char *engine; /* Where it was last built or checked, */
    gboolean is_emulated; /* and how. */
    char *image_id;       /* Of what the engine built, */
    gint64 image_size;    /* or -1. */
    ImgMap *labels;       /* Of the image that was checked. */
    GPtrArray *outcomes;  /* Of ImgOutcome: one for each engine that tested it. */
    ImgVerdict verdict;   /* The last one's; or its marks', or a failed build's. */
    gboolean has_passed;  /* As far as promotion asks. Not for an index. */
    ImgArtifact *artifact;
    ImgCost cost; /* Of what was pushed, for a runner that has `latest`; else compressed is -1. */
    gboolean promoted;
    gboolean
        is_held; /* A rollback keeps its own build back, and its artifact stands in for that. */
    gboolean is_outranked; /* A later run has decided about its `latest`, or its parent's. */
    gboolean is_candidate; /* Its artifact has yet to pass. */
    char *latest;          /* The digest that `latest` has afterwards, if that is known. */
    char *promo_stamp;     /* Of the newest promo, whoever wrote it. */
    char *held;            /* The build that a rollback holds. */
    ImgList *warnings;
    struct {
        gboolean ran;
        double seconds;
    } stages[IMG_STAGES];
    char *log;
    GError *error;
} ImgBuildResult;

/* Always returns a result, which borrows @plan. @shared is as for img_produce_image(). */
ImgBuildResult *img_execute_plan(ImgHosts *hosts, ImgTask *parent, const ImgPlanInputs *inputs,
                                 const ImgPlan *plan, const ImgBuildOptions *options,
                                 const ImgMap *shared);
void img_build_result_free(ImgBuildResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgBuildResult, img_build_result_free)
