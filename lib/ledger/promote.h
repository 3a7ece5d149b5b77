/* ledger/promote.h: which builds `latest` and <key> should name. Pure. */
#pragma once

#include "ledger/move.h"
#include "ledger/run.h"

/* Of ImgTagMove: what puts the two tags right, and then the promo that says who did. None, if they
 * are right. */
GPtrArray *img_ledger_promote(const ImgLedger *ledger, const ImgRun *run);

/* Of ImgTagMove: the want- tag by which overlapping runs learn of this one, or none. A run that
 * @has_work leaves one if it wants something new. An idle run only answers another's, since that
 * run may still be building what has been reverted. */
GPtrArray *img_ledger_announce(const ImgLedger *ledger, const ImgRun *run, gboolean has_work);

/* Whether a later run has had its say, so that what fails this one's checks need not be left. */
gboolean img_ledger_is_outranked(const ImgLedger *ledger, const ImgRun *run);

/* Whether `latest` should name a build of the run's key that has passed its checks. */
gboolean img_ledger_has_successor(const ImgLedger *ledger, const ImgRun *run);

/* Whether @build, which may be NULL, has failed the run's checks. */
gboolean img_build_has_failed(const ImgBuild *build, const ImgRun *run);

/* The promo or want of a later run, for which @run leaves `latest` alone; or NULL. */
const ImgPromo *img_ledger_yields_to(const ImgLedger *ledger, const ImgRun *run);

/* If `latest` names a build that fails the run's checks: the one that would take its place, unless
 * that has been through them already. */
const ImgBuild *img_ledger_to_retest(const ImgLedger *ledger, const ImgRun *run);

/* The build of @key that a rollback holds, until a newer one has passed. */
const ImgBuild *img_ledger_held_of_key(const ImgLedger *ledger, const char *key);

/* The build of @key that a rollback holds, or else the held build of the key that a run promoted
 * last. @key may be NULL. */
const ImgBuild *img_ledger_held(const ImgLedger *ledger, const char *key);

/* The build that consumers of the run's key are given. In place of a held one that is what `latest`
 * names, unless that came later. */
const ImgBuild *img_ledger_for_consumers(const ImgLedger *ledger, const ImgRun *run);

/* The build that a run which is held reports, and that children are built on. */
const ImgBuild *img_ledger_stand_in(const ImgLedger *ledger, const ImgRun *run);
