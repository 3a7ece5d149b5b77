/* publish/rollback.h: carrying out what ledger/rollback.h decides, for an image and all that are
 * built on it. */
#pragma once

#include "plan/inputs.h"
#include "published/published.h"

typedef struct {
    const char *name;
    const char *to; /* A build, its tag or its digest; NULL for the one promoted before. */
    gboolean takes_unsigned;
} ImgRollbackRequest;

/* A pointer is NULL if there is nothing to say. */
typedef struct {
    char *name;
    char key[IMG_KEY_LENGTH + 1];
    ImgArtifact *latest;    /* What `latest` names now. */
    char *held;             /* The build that it named before, if that was one of ours. */
    GError *error;          /* Why it, or one of its `tags`, is still on a bad build. */
    GPtrArray *descendants; /* Of ImgRolledBack: those that lay on what is held. */
    ImgList *suspects;      /* See ledger/ingredients.h. */
    char *advice;           /* Which of those the lock still has, and how to take them back. */
} ImgRolledBack;

/* Fails if `latest` of the image itself has not gone back. */
ImgRolledBack *img_rollback(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                            const ImgRollbackRequest *request, GError **error);
void img_rolled_back_free(ImgRolledBack *done);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgRolledBack, img_rolled_back_free)
