#include "pipeline/withdraw.h"

#include "core/clock.h"
#include "evidence/attestations.h"
#include "evidence/verdict.h"
#include "ledger/promote.h"
#include "pipeline/follow.h"
#include "pipeline/signer.h"

static json_t *write_verdict(const ImgJob *job, const ImgBuild *build, gint64 time)
{
    gboolean is_inherited = build->footing == IMG_FOOTING_FAILED;
    ImgCheckResult check = {.id = is_inherited ? "parent" : "checks",
                            .status = IMG_CHECK_FAILED,
                            .detail = is_inherited ? "the build that it lies on fails its checks"
                                                   : "an earlier run found that it fails"};
    g_autoptr(GPtrArray) checks = g_ptr_array_new();
    g_ptr_array_add(checks, &check);
    ImgVerdictHeading heading = {job->plan->spec->name, build->id, job->promoter.run.checks, time};
    return img_verdict_write(&heading, NULL, FALSE,
                             &(ImgOutcome){IMG_VERDICT_FAILED, .checks = checks});
}

static gboolean withdraw(const ImgJob *job, const ImgBuild *build, const ImgKey *key,
                         GError **error)
{
    const ImgPublished *published = job->promoter.published;
    ImgSubject subject = img_signer_subject(job->task, published, build->digest);
    g_autoptr(GPtrArray) listed = img_attached_survey(&subject, NULL, NULL, error);
    if (!listed)
        return FALSE;
    if (!img_attestations_is_endorsed(listed, key))
        return TRUE;

    g_auto(ImgAttestations) attestations = {0};
    attestations.documents[IMG_EVIDENCE_VERDICT] =
        write_verdict(job, build, img_attestations_date_verdict(listed, key, img_clock_now()));
    g_autoptr(GPtrArray) attachments = img_array_new(img_attachment_free);
    if (!img_attestations_pack(&attestations, &subject, NULL, listed, attachments, error) ||
        !img_attestations_pack(&attestations, &subject, key, listed, attachments, error))
        return FALSE;
    img_task_say(job->task, IMG_EVENT_STEP, "sign");
    img_attestations_label(attachments, build->id);
    if (!img_attached_add(&subject, attachments, error))
        return FALSE;
    const ImgList *tags = img_catalog_tags(job->hosts->workspace->catalog, job->plan->spec->name);
    return img_follow_evidence(job->task, published, tags, build->digest, error);
}

gboolean img_withdraw_failed(ImgJob *job, GError **error)
{
    const ImgLedger *ledger = job->promoter.published->ledger;
    const ImgRun *run = &job->promoter.run;
    if (!run->with_latest || img_ledger_is_outranked(ledger, run))
        return TRUE;
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (!build->digest || !img_build_has_failed(build, run))
            continue;
        const ImgKey *key = NULL;
        if (!img_signer_key(job->hosts, job->task, &key, error))
            return FALSE;
        if (key && !withdraw(job, build, key, error))
            return FALSE;
    }
    return TRUE;
}
