/* manage/standing.h: what consumers of a name are given now. Only the registry knows: a rollback is
 * no job, and any machine may have published. */
#pragma once

#include "pipeline/session.h"

/* A pointer is NULL if there is nothing to say. Immutable. */
typedef struct {
    char *name;
    char *tag;          /* Its `latest` in full, if that is there, */
    char *digest, *ref; /* and what that points at. */
    gint64 promoted_at; /* When the run began that last moved it; or 0. */
    gboolean by_rollback;
    char *held; /* The build that a rollback holds. */
    GError *error;
} ImgStanding;

/* Of ImgStanding: one for each of @names, in order. The caller owns it. */
GPtrArray *img_standing_find(ImgSession *session, ImgTask *task, const ImgList *names);
