/* pipeline/promotion.h: which builds `latest` and <key> should name. Pure.
 * Every result is borrowed from the shelf, and may be NULL. */
#pragma once

#include "pipeline/shelf.h"

typedef struct {
    const char *key, *checks, *gpu_checks;
    const char *stamp; /* Of the promo that it writes. */
    const char *rank;  /* Promos with later stamps, other than its own, outrank it. */
    gboolean with_latest;
    gboolean wrote_latest; /* It may have displaced what a later run wrote. */
} ImgShelfRun;

typedef struct {
    const json_t *for_key;    /* A build. */
    const json_t *for_latest; /* A build or a promo. */
    gboolean claims;          /* Moving `latest` there is this run's promotion. */
    const json_t *yields_to;  /* The later run's promo for which `latest` is left alone. */
} ImgPromotion;

ImgPromotion img_promotion_decide(const ImgShelf *shelf, const ImgShelfRun *run);

/* Whether @build, which may be NULL, has failed the run's checks. */
gboolean img_promotion_has_failed(const json_t *build, const ImgShelfRun *run);

/* If `latest` names a build that fails the run's checks: the one that would take its place, unless
 * that has been through them already. */
const json_t *img_promotion_to_retest(const ImgShelf *shelf, const ImgShelfRun *run);

/* The build of @key that a rollback holds, until a newer one has passed. */
const json_t *img_promotion_held_of_key(const ImgShelf *shelf, const char *key);

/* The same, or else that of the key which a run promoted last. @key may be NULL. */
const json_t *img_promotion_held(const ImgShelf *shelf, const char *key);

/* The build that consumers of @key are given. */
const json_t *img_promotion_for_consumers(const ImgShelf *shelf, const char *key,
                                          const char *checks);
