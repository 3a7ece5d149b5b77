#include "pipeline/promotion.h"

#include "core/text.h"

static gboolean is_marked(const json_t *build, const char *word, const ImgRun *run)
{
    const json_t *hashes = json_object_get(build, word);
    return img_json_has(hashes, run->checks) || img_json_has(hashes, run->gpu_checks);
}

gboolean img_promotion_has_failed(const json_t *build, const ImgRun *run)
{
    return is_marked(build, "fail", run);
}

static gboolean is_later(const json_t *promo, const ImgRun *run)
{
    return g_strcmp0(img_json_text(promo, "stamp"), run->rank) > 0 &&
           !img_json_is(promo, "stamp", run->stamp);
}

/* Runs may differ in their checks, and a build that passed ours may have failed newer ones. So a
 * later run's checks decide, and a run that leaves `latest` alone never moves <key> backwards. */
static const json_t *choose_build(const ImgShelf *shelf, const ImgRun *run)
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
static gboolean is_refuge(const ImgShelf *shelf, const json_t *build, const ImgRun *run)
{
    const char *key = img_json_text(build, "key");
    return json_object_get(build, "pass") && !img_json_flag(build, "held") &&
           !img_promotion_has_failed(build, run) &&
           (img_text_is(key, run->key) || img_json_find(shelf->promos, "key", key));
}

static gboolean was_tested(const json_t *build, const ImgRun *run)
{
    return is_marked(build, "pass", run) || is_marked(build, "checked", run);
}

static const json_t *find_refuge(const ImgShelf *shelf, const ImgRun *run, gboolean tested)
{
    img_json_each (shelf->builds, build) {
        if (is_refuge(shelf, build, run) && (!tested || was_tested(build, run)))
            return build;
    }
    return NULL;
}

const json_t *img_promotion_to_retest(const ImgShelf *shelf, const ImgRun *run)
{
    if (!run->with_latest || is_later(json_array_get(shelf->promos, 0), run) ||
        !img_promotion_has_failed(img_shelf_latest(shelf), run))
        return NULL;
    const json_t *refuge = find_refuge(shelf, run, FALSE);
    return was_tested(refuge, run) ? NULL : refuge;
}

static const json_t *choose_latest(const ImgShelf *shelf, const ImgRun *run, const json_t *best)
{
    gboolean held = img_json_flag(img_shelf_newest(shelf, run->key), "held");
    if (best && !held)
        return best;
    const json_t *latest = img_shelf_latest(shelf),
                 *newest_promo = json_array_get(shelf->promos, 0);
    if (img_promotion_has_failed(latest, run) && !is_later(newest_promo, run))
        return find_refuge(shelf, run, TRUE);
    if (img_json_flag(latest, "held") || (held && !img_json_has(shelf->tags, "latest")))
        return find_refuge(shelf, run, FALSE);
    return NULL;
}

ImgPromotion img_promotion_decide(const ImgShelf *shelf, const ImgRun *run)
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
    const json_t *newest = img_shelf_newest(shelf, key);
    if (img_json_flag(newest, "held"))
        return newest;
    img_json_each (shelf->promos, promo) {
        if (!img_json_text(promo, "checks"))
            continue;
        newest = img_shelf_newest(shelf, img_json_text(promo, "key"));
        return img_json_flag(newest, "held") ? newest : NULL;
    }
    return NULL;
}

const json_t *img_promotion_for_consumers(const ImgShelf *shelf, const char *key,
                                          const char *checks)
{
    const json_t *passed = img_shelf_passed(shelf, key, checks);
    const json_t *newest = img_shelf_newest(shelf, key), *latest = img_shelf_latest(shelf);
    if (!img_json_flag(newest, "held"))
        return passed;
    if (!json_object_get(latest, "pass") || img_json_flag(latest, "held") ||
        img_json_has(json_object_get(latest, "fail"), checks))
        return passed;
    /* Once `latest` has gone on past the hold, an older checkout is better served by its own key.
     */
    gboolean moved_on = strcmp(img_json_text(latest, "stamp"), img_json_text(newest, "stamp")) > 0;
    return moved_on && passed ? passed : latest;
}
