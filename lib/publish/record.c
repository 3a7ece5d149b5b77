#include "publish/record.h"

#include "core/text.h"
#include "ledger/labels.h"
#include "make/unlocked.h"
#include "publish/fleet.h"
#include "publish/owed.h"
#include "publish/push.h"
#include "publish/retest.h"

typedef struct {
    ImgPublisher publisher;
    const ImgTarget *target;
    ImgRecord *record;
} Work;

static void add_proof(ImgRecord *record, const ImgProof *proof)
{
    g_ptr_array_add(record->proofs, img_proof_ref(proof));
    img_timings_merge(&record->figures.timings, &proof->timings);
    if (proof->outcome || proof->verdict != IMG_VERDICT_NONE)
        record->verdict = proof->verdict;
}

static void add_image(const Work *work, const ImgImage *image)
{
    ImgRecord *record = work->record;
    record->figures.timings = image->timings;
    if (!image->local)
        return;
    record->image_id = g_strdup(image->local->id);
    record->figures.reuse = image->reuse;
    record->figures.image_size = image->local->size;
    g_autofree char *unlocked =
        img_unlocked_describe(work->publisher.hosts->workspace->settings, image);
    if (unlocked)
        img_publisher_warn(&work->publisher, "%s", unlocked);
}

static gboolean has_passed(const Work *work)
{
    const ImgRecord *record = work->record;
    const ImgProof *last = img_at(record->proofs, record->proofs->len - 1);
    return (last && last->is_marked) ||
           img_prove_suffices(work->publisher.hosts, work->target, record->verdict);
}

static gboolean test_published(Work *work, ImgBuiltWhen built, GError **error)
{
    g_autoptr(GPtrArray) proofs = img_array_new(img_proof_unref);
    gboolean done = img_retest_artifact(&work->publisher, work->target, work->record->artifact,
                                        built, proofs, error);
    img_foreach (const ImgProof *, proof, proofs)
        add_proof(work->record, proof);
    return done;
}

static gboolean keep_locally(const Work *work, const ImgImage *image, const ImgProof *proof,
                             GError **error)
{
    const ImgSpec *spec = work->target->spec;
    const char *key = work->target->run.key;
    ImgTask *task = work->publisher.task;
    work->record->artifact = g_new0(ImgArtifact, 1);
    work->record->artifact->ref = g_strconcat(spec->name, ":", key, NULL);
    ImgEngine *engine =
        img_hosts_engine(work->publisher.hosts, task, IMG_BUILD_ENGINE, spec->platform, error);
    if (!engine || !img_image_tag(engine, task, image->local->id, spec->name, key, error))
        return FALSE;
    if (work->target->run.in_index && proof->is_emulated)
        return TRUE; /* An engine's tag names one platform, which had better be its own. */
    return img_image_tag(engine, task, image->local->id, spec->name, IMG_LATEST, error);
}

static gboolean push(const Work *work, const ImgImage *image, GError **error)
{
    ImgHosts *hosts = work->publisher.hosts;
    ImgTask *task = work->publisher.task;
    const ImgTarget *target = work->target;
    const ImgPlatform *platform = target->spec->platform;
    const ImgSettings *settings = hosts->workspace->settings;
    ImgRecord *record = work->record;
    gint64 start = g_get_monotonic_time();
    img_task_say(task, IMG_EVENT_STAGE, "push");

    const char *latest = img_ledger_digest(target->published->ledger, IMG_LATEST);
    g_autoptr(ImgStack) before = img_published_stack(target->published, task, latest, platform);
    g_autoptr(ImgDestination) parts =
        target->recipe->parts->len > 0 || image->reuse.known_layers > 0
            ? img_destination_new(settings, IMG_PARTS_NAME, NULL)
            : NULL;
    g_autofree char *build = img_target_build(target);
    ImgPush request = {
        image->local,          image->assembly,        build,  platform,
        settings->compression, target->recipe->origin, before, parts ? parts->repository : NULL};
    record->artifact = img_push(hosts, task, record->published, &request, error);
    if (!record->artifact)
        return FALSE;
    img_push_stocks(hosts, task, image);

    g_autoptr(ImgStack) now =
        img_published_stack(target->published, task, record->artifact->digest, platform);
    if (now && (before || !latest))
        record->figures.cost = img_stack_cost(now, before);
    img_timings_add(&record->figures.timings, IMG_STAGE_PUSH, start);
    return TRUE;
}

static ImgMarkKind choose_mark(const Work *work, const ImgProof *proof)
{
    if (has_passed(work))
        return IMG_MARK_PASS;
    /* Its label may have the hash from before the checks found that it needs a GPU. */
    if (!img_text_is(img_map_get(proof->labels, IMG_LABEL_CHECKS), work->publisher.run.checks))
        return IMG_MARK_CHECKED;
    return IMG_MARK_BUILD;
}

static gboolean take_new(Work *work, const ImgImage *image, const ImgProof *proof, GError **error)
{
    ImgPublisher *publisher = &work->publisher;
    const ImgTarget *target = work->target;
    add_proof(work->record, proof);
    if (!img_error_pass_copy(proof->error, error) || !image)
        return FALSE;
    if (proof->needs_gpu)
        img_run_need_gpu(&publisher->run);
    if (!publisher->published)
        return keep_locally(work, image, proof, error);

    if (!push(work, image, error))
        return FALSE;
    const ImgArtifact *artifact = work->record->artifact;
    if (target->run.in_index || !has_passed(work))
        img_publisher_point_at_newest(publisher, artifact);
    if (!img_attest(publisher, &(ImgAttested){artifact, target, proof, .built = IMG_JUST_PUSHED},
                    choose_mark(work, proof), error))
        return FALSE;
    g_autoptr(ImgProof) of_fleet = img_fleet_prove(
        publisher, &(ImgAttested){artifact, target, proof, .built = IMG_BUILT_BY_THIS_RUN});
    if (of_fleet) {
        add_proof(work->record, of_fleet);
        return img_error_pass_copy(of_fleet->error, error);
    }
    if (has_passed(work) || !img_hosts_test_elsewhere(publisher->hosts, target->spec->platform))
        return TRUE;
    return test_published(work, IMG_BUILT_BY_THIS_RUN, error);
}

/* Whether a candidate has been through the present checks, as far as they go without a GPU. */
static gboolean was_checked(const Work *work, const ImgBuild *build)
{
    const ImgTarget *target = work->target;
    if (img_list_has(build->checked, target->run.checks))
        return TRUE;
    g_autoptr(ImgRemoteImage) image = img_published_image(
        target->published, work->publisher.task, build->digest, target->spec->platform, NULL);
    return img_text_is(img_remote_image_label(image, IMG_LABEL_CHECKS), target->run.checks);
}

static gboolean take_published(Work *work, GError **error)
{
    const ImgPublisher *publisher = &work->publisher;
    const ImgTarget *target = work->target;
    const ImgDecision *decision = &target->decision;
    ImgRecord *record = work->record;
    record->artifact = img_artifact_new(target->published, decision->build);
    gboolean stands = decision->action == IMG_ACTION_NONE;
    if (decision->reason == IMG_REASON_NO_EVIDENCE)
        stands = !img_attest_is_taken(publisher, target, record->artifact);
    if (stands) {
        gboolean skips_gpu = target->run.needs_gpu && publisher->hosts->gpu_policy == IMG_GPU_OFF;
        record->verdict = skips_gpu ? IMG_VERDICT_PASSED_WITHOUT_GPU : IMG_VERDICT_PASSED;
        return TRUE;
    }

    gboolean is_futile = FALSE;
    if (target->run.needs_gpu &&
        !img_retest_lacks_gpu(publisher, target, decision->build, &is_futile, error))
        return FALSE;
    if (!is_futile || !was_checked(work, decision->build))
        return test_published(work, IMG_BUILT_EARLIER, error);
    record->verdict = IMG_VERDICT_PASSED_WITHOUT_GPU;
    return TRUE;
}

/* Only a build that is there shows whether it has what a rollback left behind. */
static gboolean notice_hold(const Work *work, GError **error)
{
    ImgRecord *record = work->record;
    ImgSurvey survey = img_publisher_survey(&work->publisher);
    if (!img_survey_build(&survey, record->artifact->build, error))
        return FALSE;
    const ImgBuild *own = img_ledger_build(record->published->ledger, record->artifact->build);
    record->is_held = own && own->held;
    record->held = record->is_held ? own->id : NULL;
    return TRUE;
}

static gboolean work_out(Work *work, const ImgImage *image, const ImgProof *proof, GError **error)
{
    const ImgTarget *target = work->target;
    ImgRecord *record = work->record;
    if (img_decision_is_held(&target->decision)) {
        record->is_held = TRUE;
        record->held = target->held ? target->held->id : NULL;
        return TRUE;
    }
    gboolean done = proof ? take_new(work, image, proof, error) : take_published(work, error);
    if (image && record->verdict == IMG_VERDICT_FAILED && target->parent && target->parent->is_held)
        g_prefix_error(
            error,
            "its parent, %s, is rolled back, and may lack what the catalog and the lock give it: ",
            target->spec->parent->name);
    if (!done)
        return FALSE;
    gboolean had_work = target->decision.action != IMG_ACTION_NONE;
    record->has_passed = !had_work || has_passed(work);
    if (had_work && record->published)
        return notice_hold(work, error);
    return TRUE;
}

ImgRecord *img_record(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                      const ImgImage *image, const ImgProof *proof, const char *log,
                      gboolean with_latest)
{
    ImgRecord *record =
        img_new(ImgRecord, target, img_array_new(img_proof_unref),
                .figures = {-1, .cost.compressed = -1}, .log = g_strdup(log),
                .published = img_published_copy(target->published), .warnings = img_list_new());
    Work work = {{hosts, task, target->spec, record->published, target->run, record->warnings},
                 target,
                 record};
    work.publisher.run.with_latest = with_latest;
    if (image)
        add_image(&work, image);
    work_out(&work, image, proof, &record->error);
    /* An image's only target has that done once its tags have moved. */
    if (record->published && target->run.in_index)
        img_owed_settle(&work.publisher, img_owed_has_failed(record->verdict, record->error),
                        &record->error);
    record->run = work.publisher.run;
    return record;
}

void img_record_free(ImgRecord *record)
{
    if (!record)
        return;
    img_array_free(record->proofs);
    img_artifact_free(record->artifact);
    img_published_unref(record->published);
    g_free(record->image_id);
    g_free(record->log);
    img_array_free(record->warnings);
    g_clear_error(&record->error);
    g_free(record);
}
