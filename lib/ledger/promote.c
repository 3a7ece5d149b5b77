#include "ledger/promote.h"

#include "core/text.h"

gboolean img_build_has_failed(const ImgBuild *build, const ImgRun *run)
{
    return build && img_run_is_among(run, build->failed);
}

static gboolean is_newer(const ImgBuild *build, const ImgBuild *other)
{
    return build && strcmp(build->stamp, other->stamp) > 0;
}

static gboolean is_later(const ImgPromo *promo, const ImgRun *run)
{
    return promo && strcmp(promo->stamp, run->rank) > 0 && !img_text_is(promo->stamp, run->stamp);
}

/* Runs may differ in their checks, and a build that passed ours may have failed newer ones. So a
 * later run's checks decide, and a run that leaves `latest` alone never moves <key> backwards. */
static const ImgBuild *choose_for_key(const ImgLedger *ledger, const ImgRun *run)
{
    const ImgPromo *promo = img_ledger_last_promo(ledger, run->key);
    const ImgBuild *ours = run->is_held ? NULL : img_ledger_passed(ledger, run->key, run->checks);
    if (!ours || !promo || !promo->checks)
        return ours;
    const ImgBuild *theirs = img_ledger_passed(ledger, run->key, promo->checks);
    if (is_later(promo, run) || (is_newer(theirs, ours) && !run->with_latest))
        return theirs;
    return ours;
}

/* Whether `latest` may go back to it. A key that was never promoted is some branch's. */
static gboolean is_fallback(const ImgLedger *ledger, const ImgBuild *build, const ImgRun *run)
{
    if (build->passed->len == 0 || build->held || img_build_has_failed(build, run))
        return FALSE;
    /* What failed the parent may be in its earlier builds too. */
    const ImgBuild *latest = img_ledger_latest(ledger);
    if (latest && latest->footing == IMG_FOOTING_FAILED && build->footing != IMG_FOOTING_SOUND)
        return FALSE;
    return (img_text_is(build->key, run->key) && !run->is_held) ||
           img_ledger_last_promo(ledger, build->key);
}

static gboolean was_tested(const ImgBuild *build, const ImgRun *run)
{
    return img_run_is_among(run, build->passed) || img_run_is_among(run, build->checked);
}

static const ImgBuild *find_fallback(const ImgLedger *ledger, const ImgRun *run,
                                     gboolean only_tested)
{
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (is_fallback(ledger, build, run) && (!only_tested || was_tested(build, run)))
            return build;
    }
    return NULL;
}

static gboolean has_same_checks(const ImgPromo *word, const ImgRun *run)
{
    return img_text_is(word->checks, run->checks) || img_text_is(word->checks, run->gpu_checks);
}

gboolean img_ledger_is_outranked(const ImgLedger *ledger, const ImgRun *run)
{
    const ImgPromo *want = img_at(ledger->wants, 0);
    return (is_later(want, run) && !has_same_checks(want, run)) ||
           is_later(img_ledger_last_promo(ledger, NULL), run);
}

static gboolean must_leave_latest(const ImgLedger *ledger, const ImgRun *run)
{
    return img_build_has_failed(img_ledger_latest(ledger), run) &&
           !img_ledger_is_outranked(ledger, run);
}

const ImgBuild *img_ledger_held_of_key(const ImgLedger *ledger, const char *key)
{
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (!img_text_is(build->key, key))
            continue;
        if (build->held)
            return build;
        if (build->passed->len > 0)
            return NULL;
    }
    return NULL;
}

/* Whether the rollback of @held, if there is one, has kept `latest` where it put it. */
static gboolean is_in_force(const ImgLedger *ledger, const ImgBuild *held)
{
    return held && !is_newer(img_ledger_latest(ledger), held);
}

gboolean img_ledger_has_successor(const ImgLedger *ledger, const ImgRun *run)
{
    return choose_for_key(ledger, run) &&
           !is_in_force(ledger, img_ledger_held_of_key(ledger, run->key));
}

const ImgBuild *img_ledger_to_retest(const ImgLedger *ledger, const ImgRun *run)
{
    if (!run->with_latest || !must_leave_latest(ledger, run) ||
        img_ledger_has_successor(ledger, run))
        return NULL;
    const ImgBuild *fallback = find_fallback(ledger, run, FALSE);
    return fallback && !was_tested(fallback, run) ? fallback : NULL;
}

static const ImgBuild *choose_for_latest(const ImgLedger *ledger, const ImgRun *run)
{
    const ImgBuild *held = img_ledger_held_of_key(ledger, run->key);
    const ImgBuild *latest = img_ledger_latest(ledger);
    if (img_ledger_has_successor(ledger, run))
        return choose_for_key(ledger, run);
    if (must_leave_latest(ledger, run))
        return find_fallback(ledger, run, TRUE);
    if ((latest && latest->held) || (held && !img_ledger_has_tag(ledger, IMG_LATEST)))
        return find_fallback(ledger, run, FALSE);
    return NULL;
}

const ImgPromo *img_ledger_yields_to(const ImgLedger *ledger, const ImgRun *run)
{
    if (!run->with_latest)
        return NULL;
    /* A later run that wants a new key may yet fail to build it. One that reverts cannot. */
    const ImgPromo *last = img_ledger_last_promo(ledger, NULL),
                   *word = img_ledger_last_word(ledger);
    if (word != last && is_later(word, run) && !img_text_is(word->key, run->key) &&
        img_ledger_last_promo(ledger, word->key))
        return word;
    if (!is_later(last, run))
        return NULL;
    gboolean wants_the_same = last->checks && img_text_is(last->key, run->key);
    return wants_the_same ? NULL : last;
}

/* Returns whether @tag has to move. */
static gboolean point(GPtrArray *moves, const ImgLedger *ledger, const char *tag,
                      const char *source)
{
    const char *digest = img_ledger_digest(ledger, source);
    if (img_text_is(digest, img_ledger_digest(ledger, tag)))
        return FALSE;
    img_moves_point(moves, tag, source, digest);
    return TRUE;
}

static void move_latest(GPtrArray *moves, const ImgLedger *ledger, const ImgRun *run,
                        const ImgBuild *build)
{
    gboolean moved = point(moves, ledger, IMG_LATEST, build->tag);
    const ImgPromo *last = img_ledger_last_promo(ledger, NULL);
    /* A run that was killed may have moved `latest` without leaving word. And a catalog that has
     * come to want what a rollback chose ends that rollback. */
    gboolean is_on_record = !moved && last && last->checks && img_text_is(last->key, build->key);
    if (is_on_record || is_later(last, run))
        return;
    g_autofree char *name = g_strconcat(build->key, "-", run->stamp, NULL);
    img_moves_mark(moves, IMG_MARK_PROMO, name, run->checks, build->tag, build->digest);
}

GPtrArray *img_ledger_promote(const ImgLedger *ledger, const ImgRun *run)
{
    const ImgPromo *later = img_ledger_yields_to(ledger, run);
    const ImgBuild *for_key = choose_for_key(ledger, run), *for_latest = NULL;
    if (run->with_latest && !later)
        for_latest = choose_for_latest(ledger, run);
    if (!for_key && for_latest && img_text_is(for_latest->key, run->key))
        for_key = for_latest;

    GPtrArray *moves = img_moves_new();
    if (for_key)
        point(moves, ledger, run->key, for_key->tag);
    if (for_latest)
        move_latest(moves, ledger, run, for_latest);
    if (later && run->wrote_latest)
        point(moves, ledger, IMG_LATEST, later->tag);
    return moves;
}

GPtrArray *img_ledger_announce(const ImgLedger *ledger, const ImgRun *run, gboolean has_work)
{
    GPtrArray *moves = img_moves_new();
    const ImgPromo *word = img_ledger_last_word(ledger);
    if (!run->with_latest || run->is_stale || !word || strcmp(word->stamp, run->stamp) >= 0)
        return moves;
    if (img_text_is(word->key, run->key) && has_same_checks(word, run))
        return moves;
    g_autofree char *name = g_strconcat(run->key, "-", run->stamp, NULL);
    if (has_work || word != img_ledger_last_promo(ledger, NULL))
        img_moves_mark(moves, IMG_MARK_WANT, name, run->checks, IMG_LATEST,
                       img_ledger_digest(ledger, IMG_LATEST));
    return moves;
}

const ImgBuild *img_ledger_held(const ImgLedger *ledger, const char *key)
{
    const ImgBuild *held = img_ledger_held_of_key(ledger, key);
    if (held)
        return held;
    img_foreach (const ImgPromo *, promo, ledger->promos) {
        if (promo->checks)
            return img_ledger_held_of_key(ledger, promo->key);
    }
    return NULL;
}

/* Whether @build, which may be NULL, has once passed, and is neither held nor failed. */
static gboolean is_sound(const ImgBuild *build, const ImgRun *run)
{
    return build && build->passed->len > 0 && !build->held && !img_build_has_failed(build, run);
}

/* The stamp from which on the catalog wanted the key of @held. A revision is placed by the first
 * time that it did, since a later time may be a later commit's revert. */
static const char *wanted_since(const ImgLedger *ledger, const ImgRun *run, const ImgBuild *held)
{
    const char *since = held->stamp;
    if (!run->at_revision) {
        const ImgPromo *promo = img_ledger_last_promo(ledger, held->key);
        return promo && strcmp(promo->stamp, since) > 0 ? promo->stamp : since;
    }
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (img_text_is(build->key, held->key))
            since = build->stamp;
    }
    return since;
}

static gboolean was_promoted_before(const ImgLedger *ledger, const ImgBuild *build,
                                    const char *stamp)
{
    img_foreach (const ImgPromo *, promo, ledger->promos) {
        if (img_text_is(promo->key, build->key) && strcmp(promo->stamp, stamp) < 0)
            return strcmp(build->stamp, stamp) < 0;
    }
    return FALSE;
}

const ImgBuild *img_ledger_for_consumers(const ImgLedger *ledger, const ImgRun *run)
{
    const ImgBuild *passed = run->is_held ? NULL : img_ledger_passed(ledger, run->key, run->checks);
    const ImgBuild *held = img_ledger_held_of_key(ledger, run->key);
    const ImgBuild *latest = img_ledger_latest(ledger);
    if (!is_sound(latest, run))
        return passed;
    if (!held)
        return run->is_held && !run->at_revision ? latest : passed;
    if (passed && !is_in_force(ledger, held))
        return passed;
    gboolean is_earlier = img_text_is(latest->key, run->key) ||
                          was_promoted_before(ledger, latest, wanted_since(ledger, run, held));
    return is_earlier || (run->is_held && !run->at_revision) ? latest : passed;
}

const ImgBuild *img_ledger_stand_in(const ImgLedger *ledger, const ImgRun *run)
{
    const ImgBuild *latest = img_ledger_latest(ledger);
    if (!run->at_revision && is_sound(latest, run))
        return latest;
    return img_ledger_for_consumers(ledger, run);
}
