#include "ledger/claim.h"

#include "core/text.h"
#include "ledger/promote.h"

static void claim_free(ImgClaim *claim)
{
    g_free(claim->tag);
    g_free(claim);
}

static ImgClaim *claim_new(const char *tag, const ImgMark *mark)
{
    g_auto(GStrv) parts = g_strsplit(mark->hash, "-", -1);
    ImgClaim *claim =
        img_new(ImgClaim, g_strdup(tag), .turn = g_ascii_strtoull(parts[3], NULL, 10));
    g_strlcpy(claim->key, mark->key, sizeof claim->key);
    g_strlcpy(claim->checks, parts[0], sizeof claim->checks);
    g_strlcpy(claim->source, parts[1], sizeof claim->source);
    g_strlcpy(claim->release, parts[2], sizeof claim->release);
    return claim;
}

static int newest_first(gconstpointer a, gconstpointer b)
{
    const ImgClaim *one = *(ImgClaim *const *)a, *other = *(ImgClaim *const *)b;
    if (one->turn != other->turn)
        return one->turn > other->turn ? -1 : 1;
    return strcmp(one->tag, other->tag);
}

static gboolean is_for(const ImgClaim *claim, const ImgRun *run)
{
    if (!img_text_is(claim->source, run->source) && !img_text_is(claim->source, run->gpu_source))
        return FALSE;
    if (!img_text_is(claim->release, run->release))
        return TRUE;
    return img_text_is(claim->key, run->key) &&
           (img_text_is(claim->checks, run->checks) || img_text_is(claim->checks, run->gpu_checks));
}

GPtrArray *img_claims_read(const ImgLedger *ledger, const ImgRun *run)
{
    GPtrArray *claims = img_array_new(claim_free);
    img_list_each (ledger->tags, tag) {
        ImgMark mark;
        if (!img_mark_parse(tag, &mark) || mark.kind != IMG_MARK_CLAIM)
            continue;
        ImgClaim *claim = claim_new(tag, &mark);
        if (!run || is_for(claim, run))
            g_ptr_array_add(claims, claim);
        else
            claim_free(claim);
    }
    g_ptr_array_sort(claims, newest_first);
    return claims;
}

ImgRun img_claim_run(const ImgClaim *claim, const ImgRun *run)
{
    ImgRun theirs = *run;
    theirs.is_held &= img_text_is(claim->key, run->key);
    g_strlcpy(theirs.key, claim->key, sizeof theirs.key);
    g_strlcpy(theirs.checks, claim->checks, sizeof theirs.checks);
    g_strlcpy(theirs.gpu_checks, claim->checks, sizeof theirs.gpu_checks);
    return theirs;
}

static gboolean is_claimed(const ImgLedger *ledger, const ImgRun *run)
{
    g_autoptr(GPtrArray) claims = img_claims_read(ledger, run);
    const ImgClaim *newest = img_at(claims, 0);
    return newest && img_text_is(newest->key, run->key) && img_text_is(newest->checks, run->checks);
}

/* Where the run's key has no build, a claim still tells consumers that its checks count. */
static const ImgBuild *find_carrier(const ImgLedger *ledger, const ImgRun *run)
{
    const ImgBuild *own = img_ledger_newest(ledger, run->key);
    if (own)
        return own;
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (run->with_latest && img_list_has(build->failed, run->checks))
            return build;
    }
    return NULL;
}

/* A child that has gone back with its parent means the build that stands in for its own. */
static ImgRun as_consumers_get_it(const ImgLedger *ledger, const ImgRun *run)
{
    ImgRun meant = *run;
    const ImgBuild *stand_in = run->is_held ? img_ledger_for_consumers(ledger, run) : NULL;
    if (stand_in)
        g_strlcpy(meant.key, stand_in->key, sizeof meant.key);
    return meant;
}

GPtrArray *img_claims_make(const ImgLedger *ledger, const ImgRun *run)
{
    GPtrArray *moves = img_moves_new();
    ImgRun meant = as_consumers_get_it(ledger, run);
    const char *source = run->needs_gpu ? run->gpu_source : run->source;
    const ImgBuild *carrier = find_carrier(ledger, &meant);
    if (!*source || !carrier ||
        (is_claimed(ledger, &meant) && !img_text_is(carrier->stamp, run->stamp)))
        return moves;
    g_autoptr(GPtrArray) all = img_claims_read(ledger, NULL);
    const ImgClaim *newest = img_at(all, 0);
    g_autofree char *rest = g_strdup_printf("%s-%s-%s-%" G_GUINT64_FORMAT, run->checks, source,
                                            run->release, newest ? newest->turn + 1 : 1);
    img_moves_mark(moves, IMG_MARK_CLAIM, meant.key, rest, carrier->tag, carrier->digest);
    return moves;
}

gboolean img_claims_are_behind(const ImgLedger *ledger, const ImgRun *run)
{
    g_autoptr(GPtrArray) all = img_claims_read(ledger, NULL);
    img_foreach (const ImgClaim *, claim, all) {
        if (img_text_is(claim->key, run->key))
            return !is_claimed(ledger, run);
    }
    return FALSE;
}

/* Whether @build has failed the checks of one of the first @count of @claims. */
static gboolean is_refuted(const ImgBuild *build, const GPtrArray *claims, gsize count)
{
    img_foreach (const ImgClaim *, claim, claims) {
        if (claim_index < count && img_list_has(build->failed, claim->checks))
            return TRUE;
    }
    return FALSE;
}

/* Whether @build has failed the run's own checks, and @claim is not known to be a later word. */
static gboolean has_failed_since(const ImgLedger *ledger, const ImgBuild *build, const ImgRun *run,
                                 const ImgClaim *claim)
{
    if (!img_build_has_failed(build, run))
        return FALSE;
    g_autoptr(GPtrArray) all = img_claims_read(ledger, NULL);
    img_foreach (const ImgClaim *, other, all) {
        if (img_text_is(other->checks, run->checks) || img_text_is(other->checks, run->gpu_checks))
            return other->turn >= claim->turn;
    }
    return TRUE;
}

const ImgClaim *img_claims_decide(const ImgLedger *ledger, const GPtrArray *claims,
                                  const ImgRun *run, const ImgBuild **build)
{
    img_foreach (const ImgClaim *, claim, claims) {
        ImgRun theirs = img_claim_run(claim, run);
        const ImgBuild *given = img_ledger_for_consumers(ledger, &theirs);
        if (given && !is_refuted(given, claims, claim_index) &&
            !has_failed_since(ledger, given, run, claim)) {
            *build = given;
            return claim;
        }
    }
    return NULL;
}

/* Nothing says whose checks such a hash covers, or whether a pass came after a failure. So it
 * counts only until a release that makes claims has passed the build, and a build that has ever
 * failed needs the checks of the last run. */
static const char *find_unclaimed_pass(const ImgLedger *ledger, const ImgBuild *build)
{
    g_autoptr(GPtrArray) all = img_claims_read(ledger, NULL);
    img_foreach (const ImgClaim *, claim, all) {
        if (img_list_has(build->passed, claim->checks))
            return NULL;
    }
    if (build->failed->len == 0)
        return img_at(build->passed, 0);
    const ImgPromo *last = img_ledger_last_word(ledger);
    return last && last->checks && img_list_has(build->passed, last->checks) ? last->checks : NULL;
}

static const ImgBuild *choose_unclaimed(const ImgLedger *ledger, const ImgRun *run)
{
    img_foreach (const ImgBuild *, build, ledger->builds) {
        const char *checks =
            img_text_is(build->key, run->key) ? find_unclaimed_pass(ledger, build) : NULL;
        if (!checks)
            continue;
        ImgRun theirs = *run;
        g_strlcpy(theirs.checks, checks, sizeof theirs.checks);
        const ImgBuild *given = img_ledger_for_consumers(ledger, &theirs);
        if (given && !img_build_has_failed(given, run))
            return given;
    }
    return NULL;
}

const ImgBuild *img_claims_choose(const ImgLedger *ledger, const ImgRun *run)
{
    g_autoptr(GPtrArray) claims = img_claims_read(ledger, run);
    const ImgBuild *build = NULL;
    if (img_claims_decide(ledger, claims, run, &build) || !*run->key)
        return build;
    build = img_ledger_for_consumers(ledger, run);
    if (!build)
        build = choose_unclaimed(ledger, run);
    return build && !is_refuted(build, claims, claims->len) ? build : NULL;
}
