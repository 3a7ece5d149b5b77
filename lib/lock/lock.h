/* lock/lock.h: what images/catalog.lock.json should hold now, and how that differs. */
#pragma once

#include "hosts/hosts.h"
#include "plan/inputs.h"
#include "sync/sync.h"

typedef enum {
    IMG_LOCK_CURRENT,
    IMG_LOCK_ADDED,
    IMG_LOCK_UPDATED,
    IMG_LOCK_REMOVED,
    IMG_LOCK_MOVED,   /* Upstream, while it stays locked. */
    IMG_LOCK_GONE,    /* From upstream. */
    IMG_LOCK_UNKNOWN, /* Upstream cannot be asked. */
    IMG_LOCK_UNMIRRORED,
    IMG_LOCK_REFUSED,
    IMG_LOCK_STALE, /* Its packages have yet to be solved. */
} ImgLockState;

/* One target. All but its id and name may be NULL. */
typedef struct {
    char *id, *name;
    char *platform; /* If its image has several. */
    ImgLockState state;
    ImgPin *base;
    char *detail;
    char *now;        /* What a tag that has moved points at. */
    GPtrArray *moves; /* Of ImgChange: all that differs, if it is updated. */
    GError *error;
} ImgLockChange;

typedef struct {
    ImgLock *lock;
    GPtrArray *changes;    /* Of ImgLockChange. */
    ImgSyncResult *mirror; /* NULL unless the mirror was filled. */
} ImgRelocked;

typedef enum {
    IMG_RELOCK_AND_MIRROR,
    IMG_RELOCK_ONLY,      /* It solves nothing, and so needs no engine. */
    IMG_RELOCK_AND_CHECK, /* It solves nothing, and only looks at the mirror. */
} ImgRelockMode;

/* What is locked stays, except for the names in @update. The lock file is not written. */
ImgRelocked *img_relock(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                        const ImgList *update, ImgRelockMode mode);
void img_relocked_free(ImgRelocked *relocked);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgRelocked, img_relocked_free)

/* Whether nothing is known to call for `lock` or `lock --update`. */
gboolean img_relocked_is_current(const ImgRelocked *relocked);
