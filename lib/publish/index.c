#include "publish/index.h"

#include "core/text.h"
#include "ledger/promote.h"
#include "plan/decide.h"
#include "plan/labels.h"
#include "publish/attest.h"
#include "published/lacks.h"

/* What the targets come to together. */
typedef struct {
    GArray *runs;     /* Of ImgRun. */
    ImgList *digests; /* Of those that have a build. */
    ImgList *awaited; /* For each that has none, or has not passed: why. */
    gboolean is_held; /* A rollback keeps one of them back. */
} Contents;

static void contents_clear(Contents *contents)
{
    g_array_unref(contents->runs);
    img_array_free(contents->digests);
    img_array_free(contents->awaited);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Contents, contents_clear)

/* The image for @target under @digest. IMG_ERROR_INVALID if there is none. */
static ImgRemoteImage *read_image(const ImgPublisher *publisher, const ImgTarget *target,
                                  const char *digest, GError **error)
{
    return img_published_image(publisher->published, publisher->task, digest,
                               target->spec->platform, error);
}

/* While it was built or tested, a later run may have replaced it, or a rollback held it. */
static gboolean add_recorded(const ImgPromoter *promoter, Contents *contents,
                             const ImgRecord *record, GError **error)
{
    ImgSurvey survey = {promoter->publisher.task, promoter->publisher.published, &record->run};
    const ImgLedger *ledger = survey.published->ledger;
    const char *id = record->artifact ? record->artifact->build : NULL;
    if (id && !promoter->plan_stands && !img_survey_build(&survey, id, error))
        return FALSE;
    const ImgBuild *own = img_ledger_build(ledger, id);
    const ImgBuild *passed = img_ledger_passed(ledger, record->run.key, record->run.checks);
    gboolean is_replaced = own && passed && strcmp(passed->stamp, own->stamp) > 0;
    if (is_replaced && !img_survey_build(&survey, passed->id, error))
        return FALSE;

    g_array_append_val(contents->runs, record->run);
    if (is_replaced && passed->digest && !passed->held) {
        img_list_add(contents->digests, passed->digest);
    } else if (record->is_held || !record->artifact || (own && own->held)) {
        g_ptr_array_add(contents->awaited, img_target_tell(record->target, "a rollback holds it"));
        contents->is_held = TRUE;
    } else {
        img_list_add(contents->digests, record->artifact->digest);
        if (!record->has_passed)
            g_ptr_array_add(contents->awaited,
                            img_target_tell(record->target, "it is a candidate"));
    }
    return TRUE;
}

/* Another run, such as a CI job for that platform, may have built it since the plan was made. */
static gboolean add_left_alone(const ImgPublisher *publisher, Contents *contents,
                               const ImgTarget *target, GError **error)
{
    ImgRun run = target->run;
    if (!img_survey_confirm_run(publisher->task, publisher->published, &run, error))
        return FALSE;
    ImgDecision decision =
        img_decide_again(publisher->hosts, publisher->task, target, publisher->published, &run);
    g_array_append_val(contents->runs, run);
    gboolean is_held = img_decision_is_held(&decision);
    contents->is_held |= is_held;
    img_list_add(contents->digests, decision.build && !is_held ? decision.build->digest : NULL);
    g_autofree char *reason = img_decision_explain(&decision);
    if (decision.action != IMG_ACTION_NONE || is_held)
        g_ptr_array_add(contents->awaited, img_target_tell(target, reason));
    return TRUE;
}

/* Sets *@same to whether @index holds the images of @digests. */
static gboolean compare(const ImgPromoter *promoter, const ImgBuild *index, const ImgList *digests,
                        gboolean *same, GError **error)
{
    *same = TRUE;
    img_foreach (const ImgTarget *, target, promoter->plan->targets) {
        g_autoptr(ImgRemoteImage) held =
            read_image(&promoter->publisher, target, index->digest, error);
        if (!held)
            return FALSE;
        g_autoptr(ImgRemoteImage) wanted =
            read_image(&promoter->publisher, target, digests->pdata[target_index], error);
        if (!wanted)
            return FALSE;
        *same &= img_text_is(held->manifest, wanted->manifest);
    }
    return TRUE;
}

/* It is made of the newest builds, so it must sort as the newest, whenever its run began. */
static char *name_index(const ImgPublisher *publisher)
{
    const ImgRun *run = &publisher->run;
    const char *newest = img_ledger_newest_stamp(publisher->published->ledger);
    int order = g_strcmp0(newest, run->stamp);
    g_autofree char *stamp = order > 0 ? img_stamp_after(newest) : g_strdup(run->stamp);
    return g_strconcat(run->key, "-", stamp, NULL);
}

static ImgArtifact *write_index(const ImgPromoter *promoter, const ImgList *digests, GError **error)
{
    const ImgPublisher *publisher = &promoter->publisher;
    ImgRegistry *registry = publisher->hosts->registry;
    const GPtrArray *platforms = publisher->spec->platforms;
    g_autoptr(GPtrArray) images = img_array_new(img_manifest_unref);
    img_list_each (digests, digest) {
        g_autoptr(ImgStack) stack = img_registry_stack(
            registry, publisher->task, publisher->published->destination->repository, digest,
            platforms->pdata[digest_index], error);
        if (!stack)
            return NULL;
        g_ptr_array_add(images, img_manifest_ref(stack->manifest));
    }
    g_autofree char *build = name_index(publisher);
    g_autoptr(ImgMap) annotations =
        img_labels_of_index(publisher->hosts->workspace, promoter->plan, build);
    img_map_set(annotations, IMG_LABEL_CHECKS, publisher->run.checks);
    g_autoptr(ImgManifest) index = img_manifest_join(images, platforms, annotations, error);
    if (!index)
        return NULL;

    img_task_say(publisher->task, IMG_EVENT_STAGE, "join %u platforms", images->len);
    img_registry_put_aside(registry, index);
    g_autoptr(ImgArtifact) artifact =
        img_artifact_new(publisher->published, &(ImgBuild){.id = build, .digest = index->digest});
    ImgSurvey survey = img_publisher_survey(publisher);
    if (!img_publisher_mark(&survey, artifact, IMG_MARK_BUILD, NULL, error))
        return NULL;
    return g_steal_pointer(&artifact);
}

/* Sets *@found to the index that holds the images of @digests, unless it is older than one that has
 * passed. Branches whose checks pass different images share a key, and each keeps its own index. */
static gboolean find_index(const ImgPromoter *promoter, const ImgList *digests,
                           const ImgBuild **found, GError **error)
{
    ImgSurvey survey = img_publisher_survey(&promoter->publisher);
    const ImgRun *run = survey.run;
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
        if (!compare(promoter, index, digests, &same, error))
            return FALSE;
        *found = same ? index : NULL;
        if (same || img_list_has(index->passed, run->checks))
            break;
    }
    return TRUE;
}

static gboolean is_attested(const ImgPublisher *publisher, const ImgBuild *index)
{
    if (!img_list_has(index->passed, publisher->run.checks))
        return FALSE;
    ImgLacks lacks = img_lacks_find(publisher->hosts, publisher->task, publisher->published, index);
    return !lacks.evidence && !lacks.signature;
}

static gboolean join(ImgPromoter *promoter, const Contents *contents, GError **error)
{
    const ImgPublisher *publisher = &promoter->publisher;
    if (!promoter->plan_stands && !img_promoter_look(promoter, error))
        return FALSE;
    const ImgBuild *found = NULL;
    if (!find_index(promoter, contents->digests, &found, error))
        return FALSE;
    ImgArtifact *artifact = found ? img_artifact_new(publisher->published, found)
                                  : write_index(promoter, contents->digests, error);
    if (!artifact)
        return FALSE;
    promoter->promotion->artifact = artifact;

    gboolean has_passed = contents->awaited->len == 0;
    if (found && (!has_passed || is_attested(publisher, found)))
        return TRUE;
    if (!has_passed)
        img_publisher_point_at_newest(publisher, artifact);
    return img_attest(publisher, &(ImgAttested){.artifact = artifact},
                      has_passed ? IMG_MARK_PASS : IMG_MARK_BUILD, error);
}

gboolean img_index_publish(ImgPromoter *promoter, GError **error)
{
    ImgPublisher *publisher = &promoter->publisher;
    ImgSurvey survey = img_publisher_survey(publisher);
    if (!promoter->plan_stands && !img_survey_list(&survey, error))
        return FALSE;
    g_auto(Contents) contents = {g_array_new(FALSE, FALSE, sizeof(ImgRun)), img_list_new(),
                                 img_list_new(), FALSE};
    img_foreach (const ImgTarget *, target, promoter->plan->targets) {
        const ImgRecord *record = promoter->records->pdata[target_index];
        if (record && !add_recorded(promoter, &contents, record, error))
            return FALSE;
        if (!record && !add_left_alone(publisher, &contents, target, error))
            return FALSE;
    }
    img_run_join(&publisher->run, (const ImgRun *)(void *)contents.runs->data, contents.runs->len);
    publisher->run.is_held = promoter->promotion->is_held = contents.is_held;
    g_autofree char *awaited = img_list_join(contents.awaited, "; ");
    if (*awaited)
        img_task_say(publisher->task, IMG_EVENT_NOTE,
                     "its tags stay until every platform has passed (%s)", awaited);
    if (contents.digests->len < contents.runs->len)
        return TRUE;
    return join(promoter, &contents, error);
}

static gboolean blame_one(const ImgPromoter *promoter, const ImgBuild *index, GError **error)
{
    const ImgPublisher *publisher = &promoter->publisher;
    ImgPublished *published = publisher->published;
    if (!index || !index->digest || img_build_has_failed(index, &publisher->run))
        return TRUE;
    img_foreach (const ImgTarget *, target, promoter->plan->targets) {
        g_autoptr(ImgRemoteImage) image = read_image(publisher, target, index->digest, NULL);
        const char *id = img_remote_image_label(image, IMG_LABEL_BUILD);
        if (!img_tag_is_build(id))
            continue;
        if (!img_survey_build(&(ImgSurvey){publisher->task, published, &target->run}, id, error))
            return FALSE;
        if (!img_build_has_failed(img_ledger_build(published->ledger, id), &target->run))
            continue;
        g_autoptr(ImgArtifact) artifact = img_artifact_new(published, index);
        img_attest_failure(publisher, &(ImgAttested){.artifact = artifact});
        break;
    }
    return TRUE;
}

/* The stamp of the oldest build of a target's key that has failed, or NULL. */
static const char *first_failure(const ImgLedger *ledger, const ImgPlan *plan)
{
    const char *stamp = NULL;
    img_foreach (const ImgBuild *, build, ledger->builds) {
        img_foreach (const ImgTarget *, target, plan->targets) {
            if (img_text_is(build->key, target->run.key) &&
                img_build_has_failed(build, &target->run))
                stamp = build->stamp;
        }
    }
    return stamp;
}

/* The image that failed may also be in earlier indexes, to which a rollback must not go. */
gboolean img_index_blame(ImgPromoter *promoter, GError **error)
{
    ImgSurvey survey = img_publisher_survey(&promoter->publisher);
    const ImgLedger *ledger = survey.published->ledger;
    if (!img_promoter_look(promoter, error))
        return FALSE;
    img_foreach (const ImgRecord *, record, promoter->records) {
        if (record && record->artifact && record->verdict == IMG_VERDICT_FAILED)
            img_published_owe(survey.published, IMG_MARK_FAIL, record->artifact->build,
                              record->run.checks, record->artifact->digest);
    }
    if (!blame_one(promoter, img_ledger_latest(ledger), error) ||
        !blame_one(promoter, img_ledger_usable(ledger, survey.run->key, survey.run->checks), error))
        return FALSE;

    const char *since = first_failure(ledger, promoter->plan);
    g_autoptr(GPtrArray) later = g_ptr_array_new();
    img_foreach (ImgBuild *, build, since ? ledger->builds : NULL) {
        if (strcmp(build->stamp, since) >= 0 && img_ledger_last_promo(ledger, build->key))
            g_ptr_array_add(later, build);
    }
    img_foreach (const ImgBuild *, index, later) {
        if (!img_survey_build(&survey, index->id, error) || !blame_one(promoter, index, error))
            return FALSE;
    }
    return TRUE;
}
