/* lock/update.h: moving images to newer bases and packages, as far as they still pass. */
#pragma once

#include "hosts/hosts.h"
#include "plan/inputs.h"
#include "verify/outcome.h"

typedef struct {
    gboolean dry_run;
    gboolean security;       /* Move what mends an advisory. */
    const ImgList *packages; /* Move those of these names. May be NULL. */
    const ImgMap *broken; /* What is not tried: a set of earlier updates' @broken. May be NULL. */
} ImgUpdateRequest;

/* Whether it asks for less than the newest of all. */
static inline gboolean img_update_is_narrow(const ImgUpdateRequest *request)
{
    return request->security || img_count(request->packages) > 0;
}

typedef enum {
    IMG_UPDATE_CURRENT, /* There is nothing newer. */
    IMG_UPDATE_PENDING, /* There is, and this was a dry run. */
    IMG_UPDATE_WHOLE,
    IMG_UPDATE_PARTIAL, /* All but the culprits. */
    IMG_UPDATE_FAILED,  /* Its lock stays, and no change is to blame. */
} ImgUpdateState;

typedef struct {
    ImgSpec *spec; /* Of its target. */
    ImgUpdateState state;
    ImgVerdict verdict; /* Of what is to be locked or, if that is nothing, of all the updates. */
    gboolean flaky, is_narrow;
    gboolean has_new_parent; /* It is then tried even if it has no change of its own. */
    ImgLockEntry *entry;     /* What the lock should hold, or NULL if that stays. */
    GPtrArray *changes;  /* Of ImgChange: those that were taken or, if none passed, those that were
                            tried. */
    GPtrArray *culprits; /* Of GPtrArray of ImgChange: each group breaks it, and only as a whole. */
    GPtrArray *offered;  /* Of ImgChange: all that were on offer. It owns the culprits'. */
    ImgList *broken;     /* A text for each culprit, that holds until the entry is edited. */
    ImgList *passed_over; /* In words: the newest versions that were known to break it. */
    GPtrArray *mends;     /* Of ImgMend: see lock/mends.h. */
    GPtrArray *packages;  /* The inventory that those borrow from, or NULL. */
    ImgList *found;       /* Those of the request's packages that it has. */
    char *failure;        /* How it failed with all the updates, or NULL. */
    guint trials;         /* The builds after that with all the updates. */
    ImgMap *left; /* Each lock file of another tool's that it has -> how that is moved on. */
    char *log;
    GError *error;
} ImgUpdate;

/* Of ImgUpdate, for @names and the images on top of them, parents first. The mirror is filled, and
 * the lock stays as it is. */
GPtrArray *img_update_all(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const ImgList *names, const ImgUpdateRequest *request);
