/* ledger/labels.h: the labels of our images, format 1. An index has them as annotations. */
#pragma once

#define IMG_LABEL_VERSION "imgctl.version"
#define IMG_LABEL_COMMIT "imgctl.commit"
#define IMG_LABEL_NAME "imgctl.name"
#define IMG_LABEL_KEY "imgctl.key"
#define IMG_LABEL_CHECKS "imgctl.checks"
#define IMG_LABEL_INPUTS "imgctl.inputs" /* The inputs of its recipe, as a JSON object. */
#define IMG_LABEL_COPIED                                                                           \
    "imgctl.copied" /* The digest of each image that it copies from, as JSON. */
#define IMG_LABEL_BUILD "imgctl.build"
#define IMG_LABEL_FOLLOWS "imgctl.follows"
#define IMG_LABEL_REBUILT "imgctl.rebuilt"
#define IMG_LABEL_REVISION "org.opencontainers.image.revision"
#define IMG_LABEL_BASE_NAME "org.opencontainers.image.base.name"
#define IMG_LABEL_BASE_DIGEST "org.opencontainers.image.base.digest"
#define IMG_LABEL_CREATED "org.opencontainers.image.created"
