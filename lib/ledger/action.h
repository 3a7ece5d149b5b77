/* ledger/action.h: what a run should do about its image. Pure. */
#pragma once

#include "ledger/run.h"

typedef enum { IMG_ACTION_REFUSE, IMG_ACTION_BUILD, IMG_ACTION_TEST, IMG_ACTION_NONE } ImgAction;

/* "refuse", "build", "test" or "none". */
const char *img_action_name(ImgAction action);

typedef enum {
    /* To build: */
    IMG_REASON_NEW_KEY,
    IMG_REASON_REBUILD,
    IMG_REASON_FAILED,
    IMG_REASON_TOO_OLD,
    IMG_REASON_PARENT,
    IMG_REASON_DONOR,
    IMG_REASON_PLATFORM_HELD,
    IMG_REASON_UNKNOWN_ORIGIN,
    /* To test: */
    IMG_REASON_CHECKS_CHANGED,
    IMG_REASON_AWAITS_GPU,
    IMG_REASON_AWAITS_CHECKS,
    IMG_REASON_UNSIGNED,
    IMG_REASON_NO_EVIDENCE,
    /* To do neither, though a run that is held may test `latest`: */
    IMG_REASON_HELD,
    IMG_REASON_PARENT_HELD,
    IMG_REASON_UP_TO_DATE,
    IMG_REASON_UNPROMOTED, /* `latest` has to move. */
    IMG_REASON_UNJOINED,   /* An index has to be written. */
    IMG_REASON_UNATTESTED, /* An index has to be given its evidence. */
    IMG_REASON_UNTAGGED,   /* One of the entry's `tags` has to follow `latest`. */
} ImgReason;

typedef struct {
    gint64 now;
    gint64 max_age;  /* In seconds, or -1. */
    gint64 built_at; /* When the run's usable build was made, if there is one. */
    gboolean rebuild, gpu_off;
    gboolean parent_moved;   /* The usable build is not on what its parent is now. */
    gboolean donor_moved;    /* It has files of another build than an image that it copies from. */
    gboolean unknown_origin; /* The catalog signs, and its key did not build the usable build. */
    gboolean is_unsigned;    /* The catalog's key has signed no pass of the usable build. */
    gboolean lacks_evidence; /* The usable build has lost a document, or never got it. */
    gboolean back_with_parent; /* `latest` has gone back with a rollback of its parent. */
} ImgCircumstances;

typedef struct {
    ImgAction action;
    ImgReason reason;
    const ImgBuild *build; /* Unless the action is to build: the one in question. */
    gboolean refresh;      /* Build without the engine's cache. */
    gint64 age;            /* Of a build that is too old, in seconds. */
} ImgDecision;

ImgDecision img_ledger_decide(const ImgLedger *ledger, const ImgRun *run,
                              const ImgCircumstances *circumstances);

/* For an index whose targets, with the builds @targets, need no work. */
ImgDecision img_ledger_decide_index(const ImgLedger *ledger, const ImgRun *run,
                                    const GPtrArray *targets);

/* What is done for @reason, to @build, which may be NULL. */
ImgDecision img_decision_for(ImgReason reason, const ImgBuild *build);

/* Whether a rollback keeps consumers on another build than the catalog describes. */
gboolean img_decision_is_held(const ImgDecision *decision);

/* Whether it only writes tags. */
gboolean img_decision_moves_tags(const ImgDecision *decision);

/* The reason in words. */
char *img_decision_explain(const ImgDecision *decision);

/* Whether the run's newest build has passed and is promoted. A list of tags, even an old one, may
 * be trusted for that. */
gboolean img_ledger_is_settled(const ImgLedger *ledger, const ImgRun *run);

/* Borrowed, or NULL: the newest build, of any key, that is held or fails the run's checks. */
const ImgBuild *img_ledger_last_bad(const ImgLedger *ledger, const ImgRun *run);

/* Whether what was @made then is past @max_age seconds for a run that @started then. */
gboolean img_action_is_too_old(gint64 made, gint64 max_age, gint64 started, gint64 now);
