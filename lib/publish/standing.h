/* publish/standing.h: what consumers of a name are given now. Only the registry knows: a rollback
 * is no job, and any machine may have published. */
#pragma once

#include "hosts/hosts.h"

/* What the catalog's present checks have made of `latest`. */
typedef enum {
    IMG_STANDING_NONE,
    IMG_STANDING_PASSED,
    IMG_STANDING_NO_GPU, /* It was promoted without a GPU, and the catalog asks for one. */
    IMG_STANDING_FAILED,
    IMG_STANDING_HELD,    /* It is rolled back, and there was nothing to go back to. */
    IMG_STANDING_FOREIGN, /* It is no build of this name: somebody has moved the tag. */
} ImgStandingState;

/* A pointer is NULL if there is nothing to say. Immutable. */
typedef struct {
    char *name;
    char *tag;          /* Its `latest` in full, if that is there. */
    char *digest, *ref; /* What `latest` points at. */
    gint64 promoted_at; /* When the run began that last moved it; or 0. */
    gboolean by_rollback;
    ImgStandingState state;
    char *held; /* The build that a rollback holds. */
    GError *error;
} ImgStanding;

/* Of ImgStanding: one for each of @names, in order. */
GPtrArray *img_standing_find(ImgHosts *hosts, ImgTask *task, const ImgList *names);
