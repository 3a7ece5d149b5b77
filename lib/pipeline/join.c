#include "pipeline/join.h"

#include "core/text.h"
#include "ledger/promote.h"
#include "ledger/stamp.h"
#include "pipeline/action.h"
#include "pipeline/attest.h"
#include "pipeline/index.h"
#include "pipeline/labels.h"
#include "pipeline/publish.h"
#include "registry/image.h"

/* What the members come to together. */
typedef struct {
    GArray *runs;     /* Of ImgRun. */
    ImgList *digests; /* Of those that have a build. */
    ImgList *awaited; /* For each that has none, or has not passed: why. */
    gboolean is_held; /* A rollback keeps one of them back. */
} Members;

static void members_clear(Members *members)
{
    g_array_unref(members->runs);
    img_array_free(members->digests);
    img_array_free(members->awaited);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Members, members_clear)

static const char *repository_of(const ImgJob *job)
{
    return job->promoter.published->destination->repository;
}

/* The image for @member under @digest. IMG_ERROR_INVALID if there is none. */
static ImgRemoteImage *read_member(const ImgJob *job, const ImgPlan *member, const char *digest,
                                   GError **error)
{
    return img_registry_image(job->hosts->registry, job->task, repository_of(job), digest,
                              member->spec->platform, error);
}

/* The worse of two, where none is best. */
static ImgVerdict combine(ImgVerdict a, ImgVerdict b)
{
    return MAX(a, b);
}

/* A runner pulls one platform, so an index costs what its dearest member does. */
static void take_figures(ImgBuildResult *whole, const ImgBuildResult *member)
{
    whole->verdict = combine(whole->verdict, member->verdict);
    if (member->is_held)
        img_text_assign(&whole->held, member->held);
    img_list_extend(whole->warnings, member->warnings);
    whole->image_size = MAX(whole->image_size, member->image_size);
    if (member->cost.compressed >= 0 && member->cost.to_pull >= whole->cost.to_pull)
        whole->cost = member->cost;
    for (ImgStage stage = 0; stage < IMG_STAGES; stage++) {
        whole->stages[stage].ran |= member->stages[stage].ran;
        whole->stages[stage].seconds += member->stages[stage].seconds;
    }
}

static gboolean gather_results(const ImgJob *job, GError **error)
{
    ImgBuildResult *result = job->result;
    g_autoptr(ImgList) messages = img_list_new();
    const GError *worst = NULL;
    img_foreach (const ImgBuildResult *, member, result->members) {
        if (member)
            take_figures(result, member);
        if (!member || !member->error)
            continue;
        g_ptr_array_add(messages, img_index_tell(member->plan, member->error->message));
        ImgStatus status = img_error_status(member->error);
        if (img_status_combine(img_error_status(worst), status) == img_error_status(worst))
            continue;
        worst = member->error;
        img_text_assign(&result->log, member->log);
    }
    if (!worst)
        return TRUE;
    if (result->verdict != IMG_VERDICT_FAILED)
        result->verdict = IMG_VERDICT_NONE;
    g_autofree char *message = img_list_join(messages, "\n");
    g_set_error_literal(error, worst->domain, worst->code, message);
    return FALSE;
}

/* Whether nothing was to do, so that the plan's look at the tags still serves. */
static gboolean plan_stands(const ImgJob *job)
{
    return job->plan->decision.action == IMG_ACTION_NONE && img_count(job->inputs->platforms) == 0;
}

/* While it was built or tested, a later run may have replaced it, or a rollback held it. */
static gboolean add_proven(const ImgJob *job, Members *members, const ImgBuildResult *member,
                           GError **error)
{
    ImgSurvey survey = {job->task, job->promoter.published, &member->run};
    const ImgLedger *ledger = survey.published->ledger;
    const char *id = member->artifact ? member->artifact->build : NULL;
    if (id && !plan_stands(job) && !img_survey_build(&survey, id, error))
        return FALSE;
    const ImgBuild *own = img_ledger_build(ledger, id);
    const ImgBuild *passed = img_ledger_passed(ledger, member->run.key, member->run.checks);
    gboolean is_replaced = own && passed && strcmp(passed->stamp, own->stamp) > 0;
    if (is_replaced && !img_survey_build(&survey, passed->id, error))
        return FALSE;

    g_array_append_val(members->runs, member->run);
    if (is_replaced && passed->digest && !passed->held) {
        img_list_add(members->digests, passed->digest);
    } else if (member->is_held || !member->artifact || (own && own->held)) {
        g_ptr_array_add(members->awaited, img_index_tell(member->plan, "a rollback holds it"));
        members->is_held = TRUE;
    } else {
        img_list_add(members->digests, member->artifact->digest);
        if (!member->has_passed)
            g_ptr_array_add(members->awaited, img_index_tell(member->plan, "it is a candidate"));
    }
    return TRUE;
}

/* Another run, such as a CI job for that platform, may have built it since the plan was made. */
static gboolean add_unproven(const ImgJob *job, Members *members, const ImgPlan *member,
                             GError **error)
{
    ImgPublished *published = job->promoter.published;
    ImgRun run = member->run;
    if (!img_survey_confirm_run(job->task, published, &run, error))
        return FALSE;
    ImgDecision decision = img_action_decide(job->hosts, job->task, member, published, &run);
    g_array_append_val(members->runs, run);
    gboolean is_held = img_decision_is_held(&decision);
    members->is_held |= is_held;
    img_list_add(members->digests, decision.build && !is_held ? decision.build->digest : NULL);
    g_autofree char *reason = img_decision_explain(&decision);
    if (decision.action != IMG_ACTION_NONE || is_held)
        g_ptr_array_add(members->awaited, img_index_tell(member, reason));
    return TRUE;
}

/* Sets *@same to whether @index holds the images of @digests. */
static gboolean compare(const ImgJob *job, const ImgBuild *index, const ImgList *digests,
                        gboolean *same, GError **error)
{
    *same = TRUE;
    img_foreach (const ImgPlan *, member, job->plan->members) {
        g_autoptr(ImgRemoteImage) held = read_member(job, member, index->digest, error);
        g_autoptr(ImgRemoteImage) wanted =
            held ? read_member(job, member, digests->pdata[member_index], error) : NULL;
        if (!wanted)
            return FALSE;
        *same &= img_text_is(held->manifest, wanted->manifest);
    }
    return TRUE;
}

/* It is made of the newest builds, so it must sort as the newest, whenever its run began. */
static char *name_index(const ImgJob *job)
{
    const ImgRun *run = &job->promoter.run;
    const char *newest = img_ledger_newest_stamp(job->promoter.published->ledger);
    int order = g_strcmp0(newest, run->stamp);
    g_autofree char *stamp = order > 0 ? img_stamp_after(newest) : g_strdup(run->stamp);
    return g_strconcat(run->key, "-", stamp, NULL);
}

static ImgArtifact *write_index(const ImgJob *job, const ImgList *digests, GError **error)
{
    ImgRegistry *registry = job->hosts->registry;
    const ImgPlan *plan = job->plan;
    g_autoptr(GPtrArray) images = img_array_new(img_manifest_unref);
    img_list_each (digests, digest) {
        g_autoptr(ImgStack) stack =
            img_registry_stack(registry, job->task, repository_of(job), digest,
                               plan->spec->platforms->pdata[digest_index], error);
        if (!stack)
            return NULL;
        g_ptr_array_add(images, img_manifest_ref(stack->manifest));
    }
    g_autofree char *build = name_index(job);
    g_autoptr(ImgMap) annotations = img_labels_make(job->hosts->workspace, plan, build);
    img_map_set(annotations, IMG_LABEL_CHECKS, job->promoter.run.checks);
    g_autoptr(ImgManifest) index =
        img_manifest_join(images, plan->spec->platforms, annotations, error);
    if (!index)
        return NULL;

    img_task_say(job->task, IMG_EVENT_STAGE, "join %u platforms", images->len);
    img_registry_put_aside(registry, index);
    g_autoptr(ImgArtifact) artifact = img_artifact_new(
        job->promoter.published, &(ImgBuild){.id = build, .digest = index->digest});
    if (!img_publish_mark(job->task, job->promoter.published, artifact, IMG_MARK_BUILD, NULL,
                          error))
        return NULL;
    return g_steal_pointer(&artifact);
}

/* Sets *@found to the index that holds the images of @digests, unless it is older than one that has
 * passed. Branches whose checks pass different members share a key, and each keeps its own index.
 */
static gboolean find_index(ImgJob *job, const ImgList *digests, const ImgBuild **found,
                           GError **error)
{
    const ImgRun *run = &job->promoter.run;
    ImgSurvey survey = img_promoter_survey(&job->promoter);
    g_autoptr(GPtrArray) builds = g_ptr_array_copy(survey.published->ledger->builds, NULL, NULL);
    img_foreach (const ImgBuild *, index, builds) {
        if (!img_text_is(index->key, run->key))
            continue;
        if (!index->digest && !img_survey_build(&survey, index->id, error))
            return FALSE;
        if (index->held && !index->is_orphan)
            break;
        if (!index->digest || index->held || img_list_has(index->failed, run->checks))
            continue;
        gboolean same = FALSE;
        if (!compare(job, index, digests, &same, error))
            return FALSE;
        *found = same ? index : NULL;
        if (same || img_list_has(index->passed, run->checks))
            break;
    }
    return TRUE;
}

static gboolean join(ImgJob *job, const Members *members, GError **error)
{
    ImgPromoter *promoter = &job->promoter;
    if (!plan_stands(job) && !img_promoter_look(promoter, error))
        return FALSE;
    const ImgBuild *index = NULL;
    if (!find_index(job, members->digests, &index, error))
        return FALSE;
    job->result->artifact = index ? img_artifact_new(promoter->published, index)
                                  : write_index(job, members->digests, error);
    if (!job->result->artifact)
        return FALSE;
    if (members->awaited->len > 0 && !index)
        img_job_point_at_newest(job, job->result->artifact);
    if (members->awaited->len > 0)
        return index || img_attest(job, job->result->artifact, IMG_MARK_BUILD, error);
    if (index && img_list_has(index->passed, promoter->run.checks) &&
        !img_attest_is_due(job, job->result->artifact))
        return TRUE;
    return img_job_mark(job, IMG_MARK_PASS, error);
}

gboolean img_join_members(ImgJob *job, GError **error)
{
    if (!gather_results(job, error))
        return FALSE;
    if (!job->plan->published)
        return TRUE;

    g_auto(Members) members = {g_array_new(FALSE, FALSE, sizeof(ImgRun)), img_list_new(),
                               img_list_new(), FALSE};
    ImgSurvey survey = img_promoter_survey(&job->promoter);
    if (!plan_stands(job) && !img_survey_list(&survey, error))
        return FALSE;
    img_foreach (const ImgBuildResult *, member, job->result->members) {
        const ImgPlan *plan = job->plan->members->pdata[member_index];
        if (member ? !add_proven(job, &members, member, error)
                   : !add_unproven(job, &members, plan, error))
            return FALSE;
    }
    img_run_join(&job->promoter.run, (const ImgRun *)(void *)members.runs->data, members.runs->len);
    job->promoter.run.is_held = job->result->is_held = members.is_held;
    g_autofree char *awaited = img_list_join(members.awaited, "; ");
    if (*awaited)
        img_task_say(job->task, IMG_EVENT_NOTE,
                     "its tags stay until every platform has passed (%s)", awaited);
    return members.digests->len < members.runs->len || join(job, &members, error);
}

static gboolean blame_one(ImgJob *job, const ImgBuild *index, GError **error)
{
    ImgPublished *published = job->promoter.published;
    if (!index || !index->digest || img_build_has_failed(index, &job->promoter.run))
        return TRUE;
    img_foreach (const ImgPlan *, member, job->plan->members) {
        g_autoptr(ImgRemoteImage) image = read_member(job, member, index->digest, NULL);
        const char *id = img_remote_image_label(image, IMG_LABEL_BUILD);
        if (!img_tag_is_build(id))
            continue;
        if (!img_survey_build(&(ImgSurvey){job->task, published, &member->run}, id, error))
            return FALSE;
        if (!img_build_has_failed(img_ledger_build(published->ledger, id), &member->run))
            continue;
        g_autoptr(ImgArtifact) artifact = img_artifact_new(published, index);
        img_job_mark_failed(job, artifact);
        break;
    }
    return TRUE;
}

/* The stamp of the oldest build of a member's key that has failed, or NULL. */
static const char *first_failure(const ImgJob *job)
{
    const char *stamp = NULL;
    img_foreach (const ImgBuild *, build, job->promoter.published->ledger->builds) {
        img_foreach (const ImgPlan *, member, job->plan->members) {
            if (img_text_is(build->key, member->run.key) &&
                img_build_has_failed(build, &member->run))
                stamp = build->stamp;
        }
    }
    return stamp;
}

/* The member that failed may also be in earlier indexes, to which a rollback must not go. */
gboolean img_join_blame(ImgJob *job, GError **error)
{
    const ImgLedger *ledger = job->promoter.published->ledger;
    const ImgRun *run = &job->promoter.run;
    if (!img_promoter_look(&job->promoter, error))
        return FALSE;
    img_foreach (const ImgBuildResult *, member, job->result->members) {
        if (member && member->artifact && member->verdict == IMG_VERDICT_FAILED)
            img_published_owe(job->promoter.published, IMG_MARK_FAIL, member->artifact->build,
                              member->run.checks, member->artifact->digest);
    }
    if (!blame_one(job, img_ledger_latest(ledger), error) ||
        !blame_one(job, img_ledger_usable(ledger, run->key, run->checks), error))
        return FALSE;

    const char *since = first_failure(job);
    ImgSurvey survey = img_promoter_survey(&job->promoter);
    g_autoptr(GPtrArray) later = g_ptr_array_new();
    img_foreach (ImgBuild *, build, since ? ledger->builds : NULL) {
        if (strcmp(build->stamp, since) >= 0 && img_ledger_last_promo(ledger, build->key))
            g_ptr_array_add(later, build);
    }
    img_foreach (const ImgBuild *, index, later) {
        if (!img_survey_build(&survey, index->id, error) || !blame_one(job, index, error))
            return FALSE;
    }
    return TRUE;
}

/* Adds its verdict to the job's, and clears *@has_passed unless that member now has. */
static gboolean retest_member(const ImgJob *job, const ImgPlan *member, const ImgRemoteImage *image,
                              gboolean *has_passed, GError **error)
{
    ImgPublished *published = job->promoter.published;
    const char *id = img_remote_image_label(image, IMG_LABEL_BUILD);
    if (img_tag_is_build(id) &&
        !img_survey_build(&(ImgSurvey){job->task, published, &member->run}, id, error))
        return FALSE;
    const ImgBuild *build = img_ledger_build(published->ledger, id);
    if (!build || img_build_has_failed(build, &member->run)) {
        job->result->verdict = IMG_VERDICT_FAILED;
        return img_fail(error, IMG_ERROR_FAILED, "%s",
                        build ? "it has failed its checks" : "it is no build of this image");
    }

    g_autoptr(ImgBuildResult) result = img_build_result_new(member);
    result->artifact = img_artifact_new(published, build);
    ImgJob own = *job;
    own.plan = member;
    own.result = result;
    own.promoter.run = member->run;
    gboolean done = !member->is_chosen || img_job_retest(&own, build, error);
    job->result->verdict = combine(job->result->verdict, result->verdict);
    *has_passed &= img_run_is_among(&member->run, build->passed);
    return done;
}

/* Where some platforms are another job's, those of this one must do, as without a GPU. */
gboolean img_join_retest(ImgJob *job, const ImgBuild *build, GError **error)
{
    gboolean has_passed = TRUE,
             is_latest = build == img_ledger_latest(job->promoter.published->ledger);
    img_foreach (const ImgPlan *, member, job->plan->members) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(ImgRemoteImage) image = read_member(job, member, build->digest, &cause);
        gboolean lacks_platform = img_error_is(cause, IMG_ERROR_INVALID);
        if (image ? retest_member(job, member, image, &has_passed, &cause)
                  : lacks_platform && is_latest)
            continue;
        if (lacks_platform)
            job->result->verdict = IMG_VERDICT_FAILED;
        if (job->result->verdict == IMG_VERDICT_FAILED)
            img_job_mark_failed(job, job->result->artifact);
        g_autofree char *lead = img_index_tell(member, "");
        g_prefix_error(&cause, "%s", lead);
        return img_pass_on(error, cause);
    }
    const ImgRun *run = &job->promoter.run;
    if (has_passed
            ? img_action_is_proven(job->hosts, job->task, job->promoter.published, run, build)
            : img_run_is_among(run, build->checked))
        return TRUE;
    return img_job_mark(job, has_passed ? IMG_MARK_PASS : IMG_MARK_CHECKED, error);
}
