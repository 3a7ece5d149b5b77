/* ledger/claim.h: how releases of imgctl find each other's builds. Pure.
 *
 * A key covers the installed recipes, and a checks hash the installed checks, so both depend on the
 * release. A <source> covers only what the user wrote: see plan/source.h. A claim is a
 * builder's word that a source meant a key and a checks hash. Each has a higher <turn> than those
 * that its writer saw, so no clock orders them. */
#pragma once

#include "ledger/move.h"
#include "ledger/run.h"

typedef struct {
    char *tag;
    char key[IMG_KEY_LENGTH + 1], checks[IMG_CHECKS_HASH_LENGTH + 1], source[IMG_SOURCE_LENGTH + 1];
    char release[IMG_RELEASE_HASH_LENGTH + 1];
    guint64 turn;
} ImgClaim;

/* Of ImgClaim, newest first: those for either source of @run, or all if that is NULL. A claim of
 * the run's own release is left out unless it has the run's key and checks, which tell more exactly
 * whether it is of the same checkout. */
GPtrArray *img_claims_read(const ImgLedger *ledger, const ImgRun *run);

/* @run as the writer of @claim had it. */
ImgRun img_claim_run(const ImgClaim *claim, const ImgRun *run);

/* Of ImgTagMove: the claim that @run has to leave, or none. Each new build gets one, so that it
 * outlasts the deleting of older builds. */
GPtrArray *img_claims_make(const ImgLedger *ledger, const ImgRun *run);

/* Whether the run's key has claims, but its source leads to none that agrees with the run. */
gboolean img_claims_are_behind(const ImgLedger *ledger, const ImgRun *run);

/* Borrowed, or NULL: the build that consumers of the run's source are given. That is the passed
 * build of the newest claim that has one, unless it has since failed the run's checks or those of a
 * newer claim. Without one it is a build of the run's own key: one that passed the run's checks, or
 * one that passed in a release that made no claims. */
const ImgBuild *img_claims_choose(const ImgLedger *ledger, const ImgRun *run);

/* Borrowed, or NULL: the one among @claims that decides which build consumers are given. They must
 * all be of one source, newest first. Sets *@build to what it gives. */
const ImgClaim *img_claims_decide(const ImgLedger *ledger, const GPtrArray *claims,
                                  const ImgRun *run, const ImgBuild **build);
