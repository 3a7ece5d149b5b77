#include "publish/promote.h"

#include "core/text.h"
#include "ledger/promote.h"
#include "plan/decide.h"
#include "published/signer.h"

enum { ROUND_LIMIT = 10 };

/* A run that has announced itself since the plan was made began later, whatever its clock says. */
static gboolean has_new_want(const ImgPromoter *promoter)
{
    const ImgPromo *want = img_at(promoter->publisher.published->ledger->wants, 0);
    return want && !img_text_is(want->stamp, promoter->publisher.run.stamp) &&
           !img_ledger_has_tag(promoter->plan->published->ledger, want->tag);
}

gboolean img_promoter_look(ImgPromoter *promoter, GError **error)
{
    ImgSurvey survey = img_publisher_survey(&promoter->publisher);
    if (!img_survey_refresh(&survey, error))
        return FALSE;
    /* While `latest` stands where it did, a promo that is new to us was missing from a list. */
    const ImgLedger *ledger = promoter->publisher.published->ledger;
    const ImgBuild *now = img_ledger_latest(ledger), *then = promoter->plan->latest;
    if (now && then && img_text_is(now->id, then->id) && !has_new_want(promoter))
        img_decide_outrank_future(&promoter->publisher.run, ledger, promoter->plan->spec,
                                  promoter->promotion->problems);
    return TRUE;
}

/* Asks anew about whatever `latest` or <key> would be pointed at. */
static gboolean confirm_sources(ImgPromoter *promoter, GError **error)
{
    ImgSurvey survey = img_publisher_survey(&promoter->publisher);
    g_autoptr(GPtrArray) moves =
        img_ledger_promote(promoter->publisher.published->ledger, &promoter->publisher.run);
    img_foreach (const ImgTagMove *, move, moves) {
        ImgMark source;
        if (!move->movable || !img_mark_parse(move->source, &source))
            continue;
        if (source.kind == IMG_MARK_BUILD && !img_survey_build(&survey, source.build, error))
            return FALSE;
        if (source.kind != IMG_MARK_BUILD && !img_survey_tag(&survey, move->source, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean have_digests(const GPtrArray *moves)
{
    img_foreach (const ImgTagMove *, move, moves) {
        if (!move->digest)
            return FALSE;
    }
    return TRUE;
}

/* A build from before the catalog had a signing key may be the best that there is for now. */
static gboolean check_signed(const ImgPromoter *promoter, const GPtrArray *moves, gboolean *may,
                             GError **error)
{
    img_foreach (const ImgTagMove *, move, moves) {
        if (!move->movable)
            continue;
        if (!img_signer_allows(promoter->publisher.hosts, promoter->publisher.task,
                               promoter->publisher.published, move->digest, may, error))
            return FALSE;
        if (*may)
            continue;
        img_task_say(promoter->publisher.task, IMG_EVENT_NOTE,
                     "warning: the tag %s is left alone, since %s has no signed pass", move->tag,
                     move->source);
        break;
    }
    return TRUE;
}

static gboolean make_moves(ImgPromoter *promoter, const GPtrArray *moves, GError **error)
{
    ImgSurvey survey = img_publisher_survey(&promoter->publisher);
    img_foreach (const ImgTagMove *, move, moves) {
        if (!img_publisher_move(&survey, move, error))
            return FALSE;
        promoter->promotion->promoted |= move->movable;
        promoter->publisher.run.wrote_latest |= img_text_is(move->tag, IMG_LATEST);
    }
    return TRUE;
}

static void tell_if_outranked(const ImgPromoter *promoter)
{
    const ImgPromo *later =
        img_ledger_yields_to(promoter->publisher.published->ledger, &promoter->publisher.run);
    if (later && !promoter->publisher.run.wrote_latest)
        img_task_say(promoter->publisher.task, IMG_EVENT_NOTE,
                     "latest is left alone: a run that started later has chosen %s", later->key);
}

/* Two runs may write at once, so each looks again after writing until it finds nothing to do. An
 * image for which there was no work is first judged by its plan's look, which costs no listing. */
gboolean img_promoter_promote(ImgPromoter *promoter, GError **error)
{
    const ImgLedger *ledger = promoter->publisher.published->ledger;
    for (int round = 0; round < ROUND_LIMIT; round++) {
        gboolean by_plan = round == 0 && promoter->plan->decision.action == IMG_ACTION_NONE;
        if (!by_plan && !img_promoter_look(promoter, error))
            return FALSE;
        guint changes = ledger->changes;
        if (!confirm_sources(promoter, error))
            return FALSE;
        if (ledger->changes != changes)
            continue; /* What was chosen has turned out to be gone or marked. */

        g_autoptr(GPtrArray) moves = img_ledger_promote(ledger, &promoter->publisher.run);
        g_autoptr(GPtrArray) answer = img_ledger_announce(ledger, &promoter->publisher.run, FALSE);
        if (moves->len == 0 && answer->len > 0 && have_digests(answer) &&
            promoter->plan->decision.action == IMG_ACTION_NONE) {
            if (!make_moves(promoter, answer, error))
                return FALSE;
            continue;
        }
        if (moves->len == 0) {
            tell_if_outranked(promoter);
            return TRUE;
        }
        if (by_plan || !have_digests(moves))
            continue;
        gboolean may = TRUE;
        if (!check_signed(promoter, moves, &may, error))
            return FALSE;
        if (!may)
            return TRUE;
        if (!make_moves(promoter, moves, error))
            return FALSE;
    }
    return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s: its tags do not stay as they are written",
                    promoter->publisher.published->destination->repository);
}
