/* plan/labels.h: the labels that a new image or index is given. Pure. */
#pragma once

#include "ledger/labels.h"
#include "plan/plan.h"

/* The IMG_LABEL_COPIED of @target; NULL if it has no donors. */
char *img_labels_of_donors(const ImgTarget *target);

/* Ours and OCI's, for the @build of @target. That is NULL for a context that is only rendered. */
ImgMap *img_labels_of_target(const ImgWorkspace *workspace, const ImgTarget *target,
                             const char *build);

/* The annotations of the index @build of @plan. */
ImgMap *img_labels_of_index(const ImgWorkspace *workspace, const ImgPlan *plan, const char *build);
