/* manage/rollback.h: carrying out what ledger/rollback.h decides. */
#pragma once

#include "pipeline/session.h"

typedef struct {
    char key[IMG_KEY_LENGTH + 1];
    ImgArtifact *latest; /* What `latest` names now. */
    char *held;          /* The build that it named before; NULL if that was none of ours. */
} ImgRolledBack;

ImgRolledBack *img_rollback(ImgSession *session, ImgTask *task, const char *name,
                            gboolean takes_unsigned, GError **error);
void img_rolled_back_free(ImgRolledBack *done);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgRolledBack, img_rolled_back_free)
