/* ledger/run.h: one run over one name, as the ledger's rules see it. A plain value. Pure. */
#pragma once

#include "ledger/ledger.h"
#include "ledger/stamp.h"
#include "oci/platform.h"

enum { IMG_CHECKS_HASH_LENGTH = 8, IMG_SOURCE_LENGTH = 12, IMG_RELEASE_HASH_LENGTH = 6 };

/* A text that is not known is "". */
typedef struct {
    char key[IMG_KEY_LENGTH + 1];
    char checks[IMG_CHECKS_HASH_LENGTH + 1];     /* The hash of its checks. */
    char gpu_checks[IMG_CHECKS_HASH_LENGTH + 1]; /* Its checks hash if it needs a GPU. */
    char source[IMG_SOURCE_LENGTH + 1];          /* See ledger/claim.h. */
    char gpu_source[IMG_SOURCE_LENGTH + 1];      /* Its source if it needs a GPU. */
    char release[IMG_RELEASE_HASH_LENGTH + 1];   /* Stands for the imgctl that made the hashes. */
    gboolean needs_gpu;          /* By its name and entry, or by what checks found. */
    const ImgPlatform *platform; /* Borrowed; NULL for an index, and where it is not known. */

    gint64 started;
    char stamp[IMG_TAG_LIMIT + 1]; /* Of the build and the promo that it writes. */
    char rank[IMG_TAG_LIMIT + 1];  /* Promos with later stamps, other than its own, outrank it. */
    gboolean is_stale;             /* Its catalog is older than it is, and gives it its rank. */
    gboolean short_stamps;         /* Its tags have no room for a derived stamp. */

    gboolean in_index;    /* It makes one platform of an index, and so promotes nothing. */
    gboolean at_revision; /* Its catalog is an earlier one, which `latest` need not follow. */
    gboolean is_held; /* A rollback keeps its key from consumers, though no build of it says so. */
    gboolean with_latest;  /* It may move `latest`. */
    gboolean wrote_latest; /* It has moved `latest`, perhaps over what a later run wrote. */
} ImgRun;

/* Makes @run that of an image that needs a GPU. */
void img_run_need_gpu(ImgRun *run);

/* Calls img_run_need_gpu() if @ledger shows that an earlier run found the image to need one. */
void img_run_recall_gpu(ImgRun *run, const ImgLedger *ledger);

/* No run that has written to @ledger can have begun after @now. So if a stamp there says otherwise,
 * a clock is wrong, and the run's own stamp is put after it. Returns how many seconds that stamp
 * was ahead; 0 if there was none. */
gint64 img_run_outrank_future(ImgRun *run, const ImgLedger *ledger, gint64 now);

/* Puts its stamp after all that @ledger has, as of @now. */
void img_run_outrank_all(ImgRun *run, const ImgLedger *ledger, gint64 now);

/* Whether @hashes, the marks of one kind on a build, hold either hash of the run's checks. */
gboolean img_run_is_among(const ImgRun *run, const ImgList *hashes);

/* Gives the run of an index its key and hashes, from the runs of its @count targets. */
void img_run_join(ImgRun *run, const ImgRun *targets, gsize count);
