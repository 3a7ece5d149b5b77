/* sync/sync.h: making the tags at one end the same as at the other, many at a time. */
#pragma once

#include "sync/copy.h"
#include "sync/filter.h"

/* One repository and where it goes. */
typedef struct {
    ImgStore *from, *to;
    ImgSyncFilter filter; /* It borrows what is in it. */
    ImgMap *tags; /* Source tag or digest -> target tag; NULL for all that the filter takes. */
} ImgSyncPair;

/* Takes @from, @to and @tags. */
ImgSyncPair *img_sync_pair_new(ImgStore *from, ImgStore *to, const ImgSyncFilter *filter,
                               ImgMap *tags);
void img_sync_pair_free(ImgSyncPair *pair);

typedef enum {
    IMG_SYNC_FAILED,
    IMG_SYNC_COPIED,
    IMG_SYNC_UNCHANGED,
    IMG_SYNC_SKIPPED, /* It has none of the platforms. */
    IMG_SYNC_PENDING, /* A dry run would have copied it. */
    IMG_SYNC_ACTIONS,
} ImgSyncAction;

typedef struct {
    char *from, *to;
    char *source, *tag; /* NULL if the pair's tags could not even be chosen. */
    ImgSyncAction action;
    char *digest; /* May be NULL. */
    GError *error;
} ImgSyncedTag;

typedef struct {
    GPtrArray *tags; /* Of ImgSyncedTag. */
    gsize counts[IMG_SYNC_ACTIONS];
    ImgCopyTotals totals;
    ImgStatus status;
} ImgSyncResult;

/* One tag's failure does not stop the rest. @left_out is as for img_copier_new(). */
ImgSyncResult *img_sync_run(ImgTask *task, const GPtrArray *pairs, const GPtrArray *left_out,
                            gboolean dry_run);
void img_sync_result_free(ImgSyncResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgSyncResult, img_sync_result_free)

/* What the source of @pair would give now: tag -> digest. */
ImgMap *img_sync_source(ImgTask *task, const ImgSyncPair *pair, GError **error);
