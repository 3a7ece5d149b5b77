/* pipeline/labels.h: the labels of an image that we make, format 1. Pure. */
#pragma once

#include "pipeline/plan.h"

#define IMG_LABEL_VERSION "imgctl.version"
#define IMG_LABEL_COMMIT "imgctl.commit"
#define IMG_LABEL_NAME "imgctl.name"
#define IMG_LABEL_KEY "imgctl.key"
#define IMG_LABEL_CHECKS "imgctl.checks"
#define IMG_LABEL_INPUTS "imgctl.inputs"
#define IMG_LABEL_BUILD "imgctl.build"
#define IMG_LABEL_FOLLOWS "imgctl.follows"
#define IMG_LABEL_REBUILT "imgctl.rebuilt"
#define IMG_LABEL_REVISION "org.opencontainers.image.revision"
#define IMG_LABEL_BASE_NAME "org.opencontainers.image.base.name"
#define IMG_LABEL_BASE_DIGEST "org.opencontainers.image.base.digest"
#define IMG_LABEL_CREATED "org.opencontainers.image.created"

/* Ours and OCI's, for the @build of @target. That may be NULL, for a context that is only rendered.
 */
ImgMap *img_labels_of_target(const ImgWorkspace *workspace, const ImgTarget *target,
                             const char *build);

/* The annotations of the index @build of @plan. */
ImgMap *img_labels_of_index(const ImgWorkspace *workspace, const ImgPlan *plan, const char *build);

/* A recipe's inputs, from the text of their label; NULL if that is NULL or unreadable. */
ImgMap *img_labels_read_inputs(const char *label);
