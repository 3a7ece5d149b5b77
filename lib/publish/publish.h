/* publish/publish.h: from the records of a plan's targets to the tags that consumers pull. */
#pragma once

#include "plan/plan.h"
#include "publish/record.h"

/* What consumers are given after a run. Immutable once it is returned. A pointer is NULL if there
 * is nothing to say. */
typedef struct {
    ImgVerdict verdict;    /* The worst of its targets, or that of the proof below. */
    ImgProof *proof;       /* Of the build that `latest` named, if the verdict is of that. */
    ImgArtifact *artifact; /* The image or index; for one that is held, what stands in for it. */
    ImgRun run;            /* The plan's; with another hash if the checks found GPU code. */
    gboolean promoted;     /* It has moved `latest` or <key>. */
    gboolean is_held;      /* A rollback keeps its own build back. */
    gboolean is_outranked; /* A later run has decided about its `latest`, or its parent's. */
    gboolean is_candidate; /* Its artifact has yet to pass. */
    char *latest;          /* The digest that `latest` has afterwards. */
    char *promo_stamp;     /* Of the newest promo, whoever wrote it. */
    char *held;            /* The build that a rollback holds. */
    GPtrArray *problems;   /* Of ImgProblem: the plan's, and later ones. */
    ImgList *warnings;     /* Its own, without those of the records. */
    char *log;             /* Where the checks of earlier builds are logged. */
    GError *error;         /* Its targets' or its own. */
} ImgPromotion;

/* Writes the index if the plan has several targets, holds what `latest` names to the present
 * checks, and moves the tags: `latest` only @with_latest. If the image fails, those on top of it go
 * back with it. @records has an ImgRecord for each target, or NULL for one that was left alone.
 * Always returns a promotion. */
ImgPromotion *img_publish(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const ImgPlan *plan, const GPtrArray *records, gboolean with_latest);

void img_promotion_free(ImgPromotion *promotion);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgPromotion, img_promotion_free)
