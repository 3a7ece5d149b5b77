/* publish/promote.h: carrying out what ledger/promote.h decides, while other runs may do the same.
 * Private to this folder. */
#pragma once

#include "publish/publish.h"
#include "publish/publisher.h"

/* The work of img_publish(). */
typedef struct {
    ImgPublisher publisher;
    const ImgPlan *plan;
    const GPtrArray *records; /* Of ImgRecord. Any may be NULL, and so may the array. */
    gboolean has_log;         /* A record has the log that the result will name. */
    gboolean plan_stands; /* No job had work to do, so the plan's look at the tags still serves. */
    ImgPromotion *promotion; /* In the making. */
} ImgPromoter;

/* Brings its ledger up to date. */
gboolean img_promoter_look(ImgPromoter *promoter, GError **error);

/* Puts <key> right, and `latest` too if its run may. */
gboolean img_promoter_promote(ImgPromoter *promoter, GError **error);
