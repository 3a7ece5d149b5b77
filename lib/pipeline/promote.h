/* pipeline/promote.h: carrying out what ledger/promote.h decides, while other runs may do the same.
 */
#pragma once

#include "pipeline/plan.h"
#include "pipeline/survey.h"

/* One image's run, from its plan onwards. */
typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlan *plan;
    ImgPublished *published; /* A copy of the plan's, kept up to date. */
    ImgRun run;              /* The same. */
    GPtrArray *problems;     /* Gets those that turn up late. */
    gboolean promoted;       /* It has moved `latest` or <key>. */
} ImgPromoter;

/* It borrows from @promoter. */
ImgSurvey img_promoter_survey(ImgPromoter *promoter);

/* Brings its ledger up to date. */
gboolean img_promoter_look(ImgPromoter *promoter, GError **error);

/* Puts <key> right, and `latest` too if its run may. */
gboolean img_promoter_promote(ImgPromoter *promoter, GError **error);
