#include "publish/owed.h"

#include "core/clock.h"
#include "evidence/attestations.h"
#include "evidence/verdict.h"
#include "ledger/claim.h"
#include "ledger/promote.h"
#include "publish/follow.h"
#include "published/signer.h"

gboolean img_owed_has_failed(ImgVerdict verdict, const GError *error)
{
    return verdict == IMG_VERDICT_FAILED || img_error_status(error) == IMG_STATUS_FAILED;
}

static json_t *write_verdict(const ImgPublisher *publisher, const ImgBuild *build, gint64 time)
{
    gboolean is_inherited = build->footing == IMG_FOOTING_FAILED;
    ImgCheckResult check = {.id = is_inherited ? "parent" : "checks",
                            .status = IMG_CHECK_FAILED,
                            .detail = is_inherited ? "the build that it lies on fails its checks"
                                                   : "an earlier run found that it fails"};
    g_autoptr(GPtrArray) checks = g_ptr_array_new();
    g_ptr_array_add(checks, &check);
    ImgVerdictHeading heading = {publisher->spec->name, build->id, publisher->run.checks, time};
    return img_verdict_write(&heading, NULL, FALSE,
                             &(ImgOutcome){IMG_VERDICT_FAILED, .checks = checks});
}

static gboolean withdraw(const ImgPublisher *publisher, const ImgBuild *build, const ImgKey *key,
                         GError **error)
{
    const ImgPublished *published = publisher->published;
    ImgSubject subject = img_signer_subject(publisher->task, published, build->digest);
    g_autoptr(GPtrArray) listed = img_attached_survey(&subject, NULL, NULL, error);
    if (!listed)
        return FALSE;
    if (!img_attestations_is_endorsed(listed, key))
        return TRUE;

    g_auto(ImgAttestations) attestations = {0};
    attestations.documents[IMG_EVIDENCE_VERDICT] = write_verdict(
        publisher, build, img_attestations_date_verdict(listed, key, img_clock_now()));
    g_autoptr(GPtrArray) attachments = img_array_new(img_attachment_free);
    if (!img_attestations_pack(&attestations, &subject, NULL, listed, attachments, error) ||
        !img_attestations_pack(&attestations, &subject, key, listed, attachments, error))
        return FALSE;
    img_task_say(publisher->task, IMG_EVENT_STEP, "sign");
    img_attestations_label(attachments, build->id);
    if (!img_attached_add(&subject, attachments, error))
        return FALSE;
    const ImgList *tags = img_publisher_tags(publisher);
    return img_follow_evidence(publisher->task, published, tags, build->digest, error);
}

/* A build may fail without a verdict to show for it: with its parent, or where the verdict could
 * not be attached. A run that leaves `latest` alone signs none. */
static gboolean withdraw_failed(const ImgPublisher *publisher, GError **error)
{
    const ImgLedger *ledger = publisher->published->ledger;
    const ImgRun *run = &publisher->run;
    if (!run->with_latest || img_ledger_is_outranked(ledger, run))
        return TRUE;
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (!build->digest || !img_build_has_failed(build, run))
            continue;
        const ImgKey *key = NULL;
        if (!img_signer_key(publisher->hosts, publisher->task, &key, error))
            return FALSE;
        if (key && !withdraw(publisher, build, key, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean fails_with_parent(const ImgBuild *build)
{
    return build && build->footing == IMG_FOOTING_FAILED;
}

/* A child that has nowhere to go keeps its tags as they are: the parent's tell of the failure. */
static gboolean write_marks(const ImgSurvey *survey, GError **error)
{
    const ImgLedger *ledger = survey->published->ledger;
    gboolean is_stuck = fails_with_parent(img_ledger_latest(ledger));
    img_foreach (const ImgTagMove *, move, survey->published->owed) {
        if (is_stuck && fails_with_parent(img_ledger_build_at(ledger, move->digest)))
            continue;
        if (!img_publisher_move(survey, move, error))
            return FALSE;
    }
    return TRUE;
}

void img_owed_tell_of_bad_builds(const ImgPublisher *publisher, GError **error)
{
    ImgSurvey survey = img_publisher_survey(publisher);
    GError *cause = NULL, *other = NULL;
    withdraw_failed(publisher, &cause);
    write_marks(&survey, &other);
    img_error_keep_first(&cause, other);
    if (!cause)
        return;
    img_error_blame_host(cause);
    g_prefix_error(
        &cause, "%s%sa bad build could not be marked as that, so consumers may still be given it: ",
        *error ? (*error)->message : "", *error ? "\n" : "");
    g_clear_error(error);
    *error = cause;
}

/* Tells runners of other releases what their checkout meant to this one. */
static gboolean leave_claim(const ImgPublisher *publisher, GError **error)
{
    ImgSurvey survey = img_publisher_survey(publisher);
    g_autoptr(GPtrArray) moves = img_claims_make(publisher->published->ledger, &publisher->run);
    img_foreach (const ImgTagMove *, move, moves) {
        if (!img_publisher_move(&survey, move, error))
            return FALSE;
    }
    return TRUE;
}

void img_owed_settle(const ImgPublisher *publisher, gboolean has_failed, GError **error)
{
    if (!img_task_check(publisher->task, NULL))
        return;
    img_owed_tell_of_bad_builds(publisher, error);
    GError *cause = NULL;
    if (has_failed || img_error_status(*error) <= IMG_STATUS_FAILED)
        leave_claim(publisher, &cause);
    img_publisher_add_trouble(publisher, cause, "runners of other releases could not be told of it",
                              error);
}
