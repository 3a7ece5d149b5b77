/* sync/sync.h: making the tags at one end the same as at the other, many at a time. */
#pragma once

#include "sync/store.h"

/* One repository and where it goes. */
typedef struct {
    ImgStore *from, *to;
    json_t *job;  /* Its filters (see sync/filter.h), platforms[] and referrers. */
    json_t *tags; /* {source tag or digest: target tag}; NULL for all that the filters take. */
} ImgSyncPair;

/* Takes @from, @to and @tags. */
ImgSyncPair *img_sync_pair_new(ImgStore *from, ImgStore *to, json_t *job, json_t *tags);
void img_sync_pair_free(ImgSyncPair *pair);

/* Sets in @result the counts of tags (copied, unchanged, failed, skipped, and with @dry_run
 * pending), "tags" with the fate of each, the totals of sync/copy.h, and a "status". One tag's
 * failure does not stop the rest. @left_out is as for img_copier_new(). */
void img_sync_run(ImgTask *task, const GPtrArray *pairs, const GPtrArray *left_out,
                  gboolean dry_run, json_t *result);

/* For each of @pairs, {tag: digest} of what its source would give now. The caller owns it. */
json_t *img_sync_sources(ImgTask *task, const GPtrArray *pairs, GError **error);
