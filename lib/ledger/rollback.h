/* ledger/rollback.h: moving `latest` back to the image that it pointed at before. Pure. */
#pragma once

#include "ledger/move.h"
#include "ledger/run.h"

typedef struct {
    /* If this is set, nothing has been chosen: the ledger must first learn which build this promo
     * names, and that build's marks. */
    const ImgPromo *unread;
    const ImgBuild *from; /* NULL if `latest` names no build of ours. */
    const ImgBuild *to;   /* NULL if there is none to go back to. */
    gboolean announced;   /* Its promo is there. */
    gboolean with_parent; /* What it leaves is only an orphan. */
} ImgRollback;

/* Chooses the build before the one that `latest` names. @read holds the tags of the promos that the
 * ledger has learnt about. */
ImgRollback img_ledger_choose_rollback(const ImgLedger *ledger, const ImgRun *run,
                                       const ImgList *read);

/* Chooses @wanted, if that is sound and was promoted before what `latest` names. @read holds the
 * tags of the promos that the ledger has learnt about. */
ImgRollback img_ledger_choose_rollback_to(const ImgLedger *ledger, const ImgRun *run,
                                          const ImgList *read, const ImgBuild *wanted);

/* Of ImgTagMove: all that carries it out. However few are written, `latest` names no held build,
 * and the next rollback finishes this one. It holds every build that was promoted after the one
 * that it goes to. */
GPtrArray *img_ledger_roll_back(const ImgLedger *ledger, const ImgRun *run,
                                const ImgRollback *rollback);

/* Of ImgTagMove: what undoes two races with @rollback. A run may have promoted the build again
 * before it was held, or gc may have deleted the one gone back to, whose image is @digest. */
GPtrArray *img_ledger_repair_rollback(const ImgLedger *ledger, const ImgRollback *rollback,
                                      const char *digest);
