#include "pipeline/promotion.h"

#include "core/text.h"

static gboolean is_marked(const json_t *build, const char *word, const ImgShelfRun *run)
{
    const json_t *hashes = json_object_get(build, word);
    return img_json_has(hashes, run->checks) || img_json_has(hashes, run->gpu_checks);
}

gboolean img_promotion_has_failed(const json_t *build, const ImgShelfRun *run)
{
    return is_marked(build, "fail", run);
}

static gboolean is_later(const json_t *promo, const ImgShelfRun *run)
{
    return g_strcmp0(img_json_text(promo, "stamp"), run->rank) > 0 &&
           !img_json_is(promo, "stamp", run->stamp);
}

/* Runs may differ in their checks, and a build that passed ours may have failed newer ones. So a
 * later run's checks decide, and a run that leaves `latest` alone never moves <key> backwards. */
static const json_t *choose_build(const ImgShelf *shelf, const ImgShelfRun *run)
{
    const json_t *claim = img_json_find(shelf->promos, "key", run->key);
    const json_t *ours = img_shelf_passed(shelf, run->key, run->checks);
    if (!ours || !img_json_text(claim, "checks"))
        return ours;
    const json_t *theirs = img_shelf_passed(shelf, run->key, img_json_text(claim, "checks"));
    gboolean newer = g_strcmp0(img_json_text(theirs, "stamp"), img_json_text(ours, "stamp")) > 0;
    return is_later(claim, run) || (newer && !run->with_latest) ? theirs : ours;
}

/* Whether `latest` may go back to it. A key that was never promoted is some branch's. */
static gboolean is_refuge(const ImgShelf *shelf, const json_t *build, const ImgShelfRun *run)
{
    const char *key = img_json_text(build, "key");
    return json_object_get(build, "pass") && !img_json_flag(build, "held") &&
           !img_promotion_has_failed(build, run) &&
           (img_text_is(key, run->key) || img_json_find(shelf->promos, "key", key));
}

static gboolean was_tested(const json_t *build, const ImgShelfRun *run)
{
    return is_marked(build, "pass", run) || is_marked(build, "checked", run);
}

static const json_t *find_refuge(const ImgShelf *shelf, const ImgShelfRun *run, gboolean tested)
{
    img_json_each (shelf->builds, build) {
        if (is_refuge(shelf, build, run) && (!tested || was_tested(build, run)))
            return build;
    }
    return NULL;
}

const json_t *img_promotion_to_retest(const ImgShelf *shelf, const ImgShelfRun *run)
{
    if (!run->with_latest || is_later(json_array_get(shelf->promos, 0), run) ||
        !img_promotion_has_failed(img_shelf_latest(shelf), run))
        return NULL;
    const json_t *refuge = find_refuge(shelf, run, FALSE);
    return was_tested(refuge, run) ? NULL : refuge;
}

const json_t *img_promotion_held_of_key(const ImgShelf *shelf, const char *key)
{
    img_json_each (shelf->builds, build) {
        if (!img_json_is(build, "key", key))
            continue;
        if (img_json_flag(build, "held"))
            return build;
        if (json_object_get(build, "pass"))
            return NULL;
    }
    return NULL;
}

/* Whether `latest` has gone on from where the rollback of @held put it. */
static gboolean has_moved_on(const ImgShelf *shelf, const json_t *held)
{
    return g_strcmp0(img_json_text(img_shelf_latest(shelf), "stamp"),
                     img_json_text(held, "stamp")) > 0;
}

static const json_t *choose_latest(const ImgShelf *shelf, const ImgShelfRun *run,
                                   const json_t *best)
{
    const json_t *held = img_promotion_held_of_key(shelf, run->key);
    if (best && (!held || has_moved_on(shelf, held)))
        return best;
    const json_t *latest = img_shelf_latest(shelf),
                 *newest_promo = json_array_get(shelf->promos, 0);
    if (img_promotion_has_failed(latest, run) && !is_later(newest_promo, run))
        return find_refuge(shelf, run, TRUE);
    if (img_json_flag(latest, "held") || (held && !img_json_has(shelf->tags, "latest")))
        return find_refuge(shelf, run, FALSE);
    return NULL;
}

ImgPromotion img_promotion_decide(const ImgShelf *shelf, const ImgShelfRun *run)
{
    ImgPromotion decision = {.for_key = choose_build(shelf, run)};
    if (!run->with_latest)
        return decision;
    const json_t *claim = json_array_get(shelf->promos, 0);
    gboolean later = is_later(claim, run);
    gboolean outranks =
        later && (!img_json_is(claim, "key", run->key) || !img_json_text(claim, "checks"));
    if (outranks && run->wrote_latest) {
        decision.for_latest = claim;
    } else if (outranks) {
        decision.yields_to = claim;
    } else {
        decision.for_latest = choose_latest(shelf, run, decision.for_key);
        decision.claims = !later;
    }
    if (!decision.for_key && !outranks && img_json_is(decision.for_latest, "key", run->key))
        decision.for_key = decision.for_latest;
    return decision;
}

const json_t *img_promotion_held(const ImgShelf *shelf, const char *key)
{
    const json_t *held = img_promotion_held_of_key(shelf, key);
    if (held)
        return held;
    img_json_each (shelf->promos, promo) {
        if (img_json_text(promo, "checks"))
            return img_promotion_held_of_key(shelf, img_json_text(promo, "key"));
    }
    return NULL;
}

const json_t *img_promotion_for_consumers(const ImgShelf *shelf, const char *key,
                                          const char *checks)
{
    const json_t *passed = img_shelf_passed(shelf, key, checks);
    const json_t *held = img_promotion_held_of_key(shelf, key), *latest = img_shelf_latest(shelf);
    if (!held || (passed && has_moved_on(shelf, held)))
        return passed;
    if (!json_object_get(latest, "pass") || img_json_flag(latest, "held") ||
        img_json_has(json_object_get(latest, "fail"), checks))
        return passed;
    return latest;
}
