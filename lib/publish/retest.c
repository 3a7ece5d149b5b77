#include "publish/retest.h"

#include "ledger/labels.h"
#include "ledger/promote.h"
#include "plan/decide.h"
#include "publish/fleet.h"
#include "published/lacks.h"

static gboolean check_and_mark(ImgPublisher *publisher, const ImgAttested *attested, GError **error)
{
    const ImgProof *found = attested->proof;
    if (found->verdict == IMG_VERDICT_FAILED)
        img_attest_failure(publisher, attested);
    if (!img_error_pass_copy(found->error, error))
        return FALSE;
    if (found->needs_gpu)
        img_run_need_gpu(&publisher->run);
    gboolean has_passed = img_prove_suffices(publisher->hosts, attested->target, found->verdict);
    return img_attest(publisher, attested, has_passed ? IMG_MARK_PASS : IMG_MARK_CHECKED, error);
}

gboolean img_retest_artifact(ImgPublisher *publisher, const ImgTarget *target,
                             const ImgArtifact *artifact, ImgBuiltWhen built, GPtrArray *proofs,
                             GError **error)
{
    ImgAttested attested = {artifact, target, .built = built};
    ImgProof *of_fleet = img_fleet_prove(publisher, &attested);
    if (!of_fleet) {
        ImgProof *found = img_prove_published(publisher->hosts, publisher->task, target, artifact);
        g_ptr_array_add(proofs, found);
        attested.proof = found;
        if (!check_and_mark(publisher, &attested, error))
            return FALSE;
        of_fleet = img_fleet_prove(publisher, &attested);
    }
    if (!of_fleet)
        return TRUE;
    g_ptr_array_add(proofs, of_fleet);
    return img_error_pass_copy(of_fleet->error, error);
}

gboolean img_retest_lacks_gpu(const ImgPublisher *publisher, const ImgTarget *target,
                              const ImgBuild *build, gboolean *is_futile, GError **error)
{
    ImgHosts *hosts = publisher->hosts;
    if (hosts->gpu_policy == IMG_GPU_OFF || img_hosts_leave_gpu(hosts, target->spec))
        return TRUE;
    const ImgGpuAccess *gpu = img_hosts_gpu(hosts, publisher->task, IMG_TEST_ENGINE,
                                            target->spec->platform, target->spec, error);
    if (!gpu)
        return FALSE;
    *is_futile = gpu->why_not &&
                 !img_lacks_find(hosts, publisher->task, publisher->published, build).evidence;
    return TRUE;
}

/* What is found in an earlier build says nothing of the present key, so @publisher is a copy. */
static ImgRetest retest_image(ImgPublisher publisher, const ImgTarget *target,
                              const ImgBuild *build)
{
    ImgRetest found = {0};
    ImgRun *run = &publisher.run;
    run->platform = target->spec->platform;
    if (img_decide_is_proven(publisher.hosts, publisher.task, publisher.published, run, build))
        return found;
    gboolean is_futile = FALSE;
    if (img_list_has(build->checked, run->gpu_checks))
        img_retest_lacks_gpu(&publisher, target, build, &is_futile, &found.error);
    if (is_futile || found.error)
        return found;
    g_autoptr(ImgArtifact) artifact = img_artifact_new(publisher.published, build);
    g_autoptr(GPtrArray) proofs = img_array_new(img_proof_unref);
    img_retest_artifact(&publisher, target, artifact, IMG_BUILT_EARLIER, proofs, &found.error);
    found.proof = img_proof_ref(proofs->pdata[proofs->len - 1]);
    found.verdict = found.proof->verdict;
    return found;
}

/* Retests the image of @target in @index. Clears *@has_passed unless that image then has. */
static ImgRetest retest_platform(ImgPublisher publisher, const ImgTarget *target,
                                 const ImgBuild *index, gboolean *has_passed)
{
    const ImgLedger *ledger = publisher.published->ledger;
    ImgRetest found = {0};
    g_autoptr(ImgRemoteImage) image = img_published_image(
        publisher.published, publisher.task, index->digest, target->spec->platform, &found.error);
    if (img_error_is(found.error, IMG_ERROR_INVALID) && index == img_ledger_latest(ledger))
        g_clear_error(&found.error);
    if (img_error_is(found.error, IMG_ERROR_INVALID))
        found.verdict = IMG_VERDICT_FAILED;
    if (!image)
        return found;

    publisher.run = target->run;
    ImgSurvey survey = img_publisher_survey(&publisher);
    const char *id = img_remote_image_label(image, IMG_LABEL_BUILD);
    if (img_tag_is_build(id) && !img_survey_build(&survey, id, &found.error))
        return found;
    const ImgBuild *build = img_ledger_build(ledger, id);
    if (!build || img_build_has_failed(build, &target->run)) {
        const char *why = build ? "it has failed its checks" : "it is no build of this image";
        return (ImgRetest){IMG_VERDICT_FAILED,
                           .error = g_error_new_literal(IMG_ERROR, IMG_ERROR_FAILED, why)};
    }
    if (target->is_chosen)
        found = retest_image(publisher, target, build);
    *has_passed &= img_run_is_among(&target->run, build->passed);
    return found;
}

/* Where some platforms are another job's, those of this one must do, as without a GPU. */
static ImgRetest retest_index(const ImgPublisher *publisher, const ImgPlan *plan,
                              const ImgBuild *index)
{
    g_autoptr(ImgArtifact) artifact = img_artifact_new(publisher->published, index);
    ImgAttested attested = {.artifact = artifact};
    ImgRetest found = {0};
    gboolean has_passed = TRUE;
    img_foreach (const ImgTarget *, target, plan->targets) {
        g_auto(ImgRetest) own = retest_platform(*publisher, target, index, &has_passed);
        found.verdict = MAX(found.verdict, own.verdict);
        if (!own.error)
            continue;
        if (found.verdict == IMG_VERDICT_FAILED)
            img_attest_failure(publisher, &attested);
        g_autofree char *lead = img_target_tell(target, "");
        g_propagate_prefixed_error(&found.error, g_steal_pointer(&own.error), "%s", lead);
        return found;
    }

    const ImgRun *run = &publisher->run;
    if (has_passed &&
        !img_decide_is_proven(publisher->hosts, publisher->task, publisher->published, run, index))
        img_attest(publisher, &attested, IMG_MARK_PASS, &found.error);
    else if (!has_passed && !img_run_is_among(run, index->checked))
        img_attest(publisher, &attested, IMG_MARK_CHECKED, &found.error);
    return found;
}

ImgRetest img_retest_build(const ImgPublisher *publisher, const ImgPlan *plan,
                           const ImgBuild *build)
{
    if (img_plan_has_index(plan))
        return retest_index(publisher, plan, build);
    return retest_image(*publisher, plan->targets->pdata[0], build);
}

void img_retest_clear(ImgRetest *retest)
{
    img_proof_unref(retest->proof);
    g_clear_error(&retest->error);
}
