/* plan/labels.h: the labels that a new image or index is given. Pure. */
#pragma once

#include "ledger/labels.h"
#include "plan/plan.h"

/* Ours and OCI's, for the @build of @target. That is NULL for a context that is only rendered. */
ImgMap *img_labels_of_target(const ImgWorkspace *workspace, const ImgTarget *target,
                             const char *build);

/* The annotations of the index @build of @plan. */
ImgMap *img_labels_of_index(const ImgWorkspace *workspace, const ImgPlan *plan, const char *build);
