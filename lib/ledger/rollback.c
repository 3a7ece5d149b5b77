#include "ledger/rollback.h"

#include "core/text.h"

static gboolean has_promoted(const ImgLedger *ledger, const char *checks)
{
    img_foreach (const ImgPromo *, promo, ledger->promos) {
        if (img_text_is(promo->checks, checks))
            return TRUE;
    }
    return FALSE;
}

/* Checks that never promoted anything, such as ones with a typo, may have failed every build. */
static gboolean is_sound(const ImgLedger *ledger, const ImgRun *run, const ImgBuild *build)
{
    img_list_each (build->failed, checks) {
        if (has_promoted(ledger, checks))
            return FALSE;
    }
    return build->passed->len > 0 && !build->held && !img_run_is_among(run, build->failed);
}

static const ImgBuild *build_of(const ImgLedger *ledger, const ImgPromo *promo)
{
    return img_ledger_build_at(ledger, img_ledger_digest(ledger, promo->tag));
}

/* A rollback that was killed has left its promo, and perhaps moved `latest`, but held nothing. It
 * is finished, where another would go back to the very build that it was leaving. */
ImgRollback img_ledger_choose_rollback(const ImgLedger *ledger, const ImgRun *run,
                                       const ImgList *read)
{
    const ImgBuild *current = img_ledger_latest(ledger);
    gboolean after_rollback = FALSE;
    img_foreach (const ImgPromo *, promo, ledger->promos) {
        if (!img_list_has(read, promo->tag))
            return (ImgRollback){.unread = promo};
        const ImgBuild *build = build_of(ledger, promo);
        if (!build)
            continue;
        gboolean by_rollback = promo_index == 0 && !promo->checks;
        after_rollback |= by_rollback && build == current;
        if (build == current || !is_sound(ledger, run, build))
            continue;
        if (after_rollback && promo_index == 1)
            return (ImgRollback){.from = build, .to = current, .announced = TRUE};
        return (ImgRollback){.from = current, .to = build, .announced = by_rollback};
    }
    return (ImgRollback){.from = current};
}

ImgRollback img_ledger_choose_rollback_to(const ImgLedger *ledger, const ImgRun *run,
                                          const ImgList *read, const ImgBuild *wanted)
{
    const ImgBuild *current = img_ledger_latest(ledger);
    ImgRollback rollback = {.from = current == wanted ? NULL : current};
    img_foreach (const ImgPromo *, promo, ledger->promos) {
        if (!img_list_has(read, promo->tag))
            return (ImgRollback){.unread = promo};
        const ImgBuild *build = build_of(ledger, promo);
        if (build == wanted && promo_index == 0 && !promo->checks) {
            rollback.announced = TRUE;
        } else if (build == wanted) {
            gboolean goes_back = current != wanted || rollback.announced;
            rollback.to = goes_back && is_sound(ledger, run, wanted) ? wanted : NULL;
            break;
        } else if (!rollback.from) {
            rollback.from = build;
        }
    }
    return rollback;
}

/* The builds that consumers were given after the one it goes to, and last the one it leaves. */
static GPtrArray *list_left(const ImgLedger *ledger, const ImgRun *run, const ImgRollback *rollback)
{
    GPtrArray *left = g_ptr_array_new();
    img_foreach (const ImgPromo *, promo, ledger->promos) {
        const ImgBuild *build = build_of(ledger, promo);
        if (build == rollback->to && (promo_index > 0 || !rollback->announced))
            break;
        if (build && build != rollback->from && is_sound(ledger, run, build))
            g_ptr_array_add(left, (gpointer)build);
    }
    g_ptr_array_remove(left, (gpointer)rollback->to);
    if (rollback->from)
        g_ptr_array_add(left, (gpointer)rollback->from);
    return left;
}

/* Newer builds of its key are held too, or a candidate that awaits a GPU would undo the rollback.
 * The build that it goes to may be one of those, after a failed retest or a change of checks. */
static void hold(GPtrArray *moves, const ImgLedger *ledger, const GPtrArray *left,
                 const ImgBuild *to)
{
    img_foreach (const ImgBuild *, build, ledger->builds) {
        gboolean is_left = FALSE;
        img_foreach (const ImgBuild *, from, left)
            is_left |= img_text_is(build->key, from->key) && strcmp(build->stamp, from->stamp) >= 0;
        if (is_left && build != to && !build->held)
            img_moves_mark(moves, IMG_MARK_HOLD, build->id, NULL, build->tag, NULL);
    }
}

GPtrArray *img_ledger_roll_back(const ImgLedger *ledger, const ImgRun *run,
                                const ImgRollback *rollback)
{
    const ImgBuild *to = rollback->to;
    GPtrArray *moves = img_moves_new();
    g_autofree char *name = g_strconcat(to->key, "-", run->stamp, NULL);
    if (!rollback->announced)
        img_moves_mark(moves, IMG_MARK_PROMO, name, NULL, to->tag, to->digest);
    img_moves_point(moves, IMG_LATEST, to->tag, to->digest);
    g_autoptr(GPtrArray) left = list_left(ledger, run, rollback);
    gboolean shares_key = FALSE;
    img_foreach (const ImgBuild *, build, left)
        shares_key |= img_text_is(build->key, to->key);
    if (shares_key)
        img_moves_point(moves, to->key, to->tag, to->digest);
    if (!rollback->with_parent)
        hold(moves, ledger, left, to);
    return moves;
}

GPtrArray *img_ledger_repair_rollback(const ImgLedger *ledger, const ImgRollback *rollback,
                                      const char *digest)
{
    const ImgBuild *to = rollback->to, *latest = img_ledger_latest(ledger);
    GPtrArray *moves = img_moves_new();
    if (!img_ledger_build(ledger, to->id)) {
        img_moves_mark(moves, IMG_MARK_BUILD, to->id, NULL, to->tag, digest);
        img_list_each (to->passed, checks)
            img_moves_mark(moves, IMG_MARK_PASS, to->id, checks, to->tag, digest);
        /* By this, `ref` knows that consumers had it before the held one. */
        img_moves_mark(moves, IMG_MARK_PROMO, to->id, img_at(to->passed, 0), to->tag, digest);
    }
    if (!img_ledger_has_tag(ledger, IMG_LATEST) || (latest && latest->held))
        img_moves_point(moves, IMG_LATEST, to->tag, digest);
    return moves;
}
