#include "publish/rollback.h"

#include "core/clock.h"
#include "core/text.h"
#include "ledger/labels.h"
#include "ledger/promote.h"
#include "ledger/rollback.h"
#include "publish/aftermath.h"
#include "publish/follow.h"
#include "publish/publisher.h"
#include "published/signer.h"
#include "registry/image.h"
#include "registry/registry.h"
#include "spec/lineage.h"

enum { ATTEMPTS = 3 };

/* Learns which build @promo names, and that build's marks under both hashes. */
static gboolean read_promo(const ImgSurvey *survey, const ImgPromo *promo, GError **error)
{
    const ImgLedger *ledger = survey->published->ledger;
    if (!img_survey_trace(survey, promo->tag, promo->key, error))
        return FALSE;
    const ImgBuild *build = img_ledger_build_at(ledger, img_ledger_digest(ledger, promo->tag));
    if (!build)
        return TRUE;
    if (!img_survey_build(survey, build->id, error))
        return FALSE;
    ImgRun on_gpu = *survey->run;
    img_run_need_gpu(&on_gpu);
    return img_survey_build(&(ImgSurvey){survey->task, survey->published, &on_gpu}, build->id,
                            error);
}

/* One image's part in a rollback. */
typedef struct {
    ImgHosts *hosts;
    ImgSurvey survey;
    const ImgRollbackRequest *request;
    gboolean with_parent;
    ImgRolledBack *done;
} Work;

static const ImgBuild *find_wanted(const ImgSurvey *survey, const char *text, GError **error)
{
    const ImgLedger *ledger = survey->published->ledger;
    g_autofree char *id = img_text_remove("^.*build-", text);
    const char *digest = strstr(text, "sha256:");
    if (digest) {
        g_autoptr(ImgRemoteImage) image =
            img_published_image(survey->published, survey->task, digest, NULL, NULL);
        img_text_assign(&id, img_remote_image_label(image, IMG_LABEL_BUILD));
    }
    if (img_tag_is_build(id) && !img_survey_build(survey, id, error))
        return NULL;
    const ImgBuild *build = img_ledger_build(ledger, id);
    if (!build)
        return img_fail_null(
            error, IMG_ERROR_INVALID,
            "%s has no build '%s'; 'imgctl gc' lists those that it has, and deletes nothing",
            survey->published->destination->repository, text);
    return build;
}

static gboolean refuse(const ImgSurvey *survey, const ImgBuild *wanted, GError **error)
{
    const ImgLedger *ledger = survey->published->ledger;
    if (!wanted)
        return img_fail(error, IMG_ERROR_FAILED, "%s has no earlier passed image to go back to",
                        survey->published->destination->repository);
    const char *why = "it was never promoted";
    if (wanted->held)
        why = wanted->is_orphan
                  ? "its parent's build is rolled back"
                  : "a rollback holds it; 'imgctl build --push --rebuild' makes a new one";
    else if (wanted == img_ledger_latest(ledger))
        why = "latest names it already";
    else if (wanted->failed->len > 0)
        why = "it has failed its checks";
    return img_fail(error, IMG_ERROR_FAILED, "cannot go back to the build %s: %s", wanted->id, why);
}

static gboolean choose(const Work *work, ImgRollback *rollback, GError **error)
{
    const ImgSurvey *survey = &work->survey;
    const ImgLedger *ledger = survey->published->ledger;
    const char *to = work->with_parent ? NULL : work->request->to;
    const ImgBuild *wanted = to ? find_wanted(survey, to, error) : NULL;
    if (to && !wanted)
        return FALSE;
    g_autoptr(ImgList) read = img_list_new();
    for (;;) {
        *rollback = wanted ? img_ledger_choose_rollback_to(ledger, survey->run, read, wanted)
                           : img_ledger_choose_rollback(ledger, survey->run, read);
        if (!rollback->unread)
            break;
        if (!read_promo(survey, rollback->unread, error))
            return FALSE;
        img_list_add(read, rollback->unread->tag);
    }
    rollback->with_parent = work->with_parent;
    return rollback->to || refuse(survey, wanted, error);
}

/* A later change to one platform would otherwise bring the others of a held index back.
 * Sets *@is_twin if the two hold the same images, as when two jobs ended at once. */
static gboolean hold_platforms(const ImgSurvey *survey, const char *held, const char *kept,
                               gboolean *is_twin, GError **error)
{
    ImgPublished *published = survey->published;
    const char *repository = published->destination->repository;
    gboolean may_be_index = FALSE;
    g_autofree char *there =
        img_registry_head(published->registry, survey->task, repository, held, &may_be_index, NULL);
    if (!may_be_index)
        return TRUE;
    g_autoptr(ImgManifest) index =
        img_registry_manifest(published->registry, survey->task, repository, there, error);
    if (!index)
        return FALSE;
    *is_twin = TRUE;
    img_foreach (const ImgDescriptor *, child, index->children) {
        g_autoptr(ImgRemoteImage) bad =
            img_published_image(published, survey->task, child->digest, NULL, NULL);
        g_autoptr(ImgRemoteImage) good =
            img_published_image(published, survey->task, kept, &child->platform, NULL);
        const char *id = img_remote_image_label(bad, IMG_LABEL_BUILD);
        gboolean stays = good && img_text_is(good->manifest, child->digest);
        *is_twin &= stays;
        if (stays || !img_tag_is_build(id))
            continue;
        g_autoptr(ImgArtifact) image =
            img_artifact_new(published, &(ImgBuild){.id = (char *)id, .digest = child->digest});
        if (!img_publisher_mark(survey, image, IMG_MARK_HOLD, NULL, error))
            return FALSE;
    }
    return TRUE;
}

/* A move whose source turns out to be gone is passed over. `latest` goes to the image @kept. Sets
 * *@is_twin if the last index that is held has the same images as that. */
static gboolean make_moves(const ImgSurvey *survey, const GPtrArray *moves, const char *kept,
                           gboolean *is_twin, GError **error)
{
    img_foreach (const ImgTagMove *, move, moves) {
        if (!move->digest && !img_survey_tag(survey, move->source, error))
            return FALSE;
        g_autofree char *digest =
            g_strdup(move->digest ? move->digest
                                  : img_ledger_digest(survey->published->ledger, move->source));
        if (!digest)
            continue;
        ImgMark mark;
        if (img_mark_parse(move->tag, &mark) && mark.kind == IMG_MARK_HOLD &&
            !hold_platforms(survey, digest, kept, is_twin, error))
            return FALSE;
        if (!img_publisher_move(
                survey, &(ImgTagMove){move->tag, move->source, digest, move->movable}, error))
            return FALSE;
    }
    return TRUE;
}

/* Meanwhile a run may have promoted the held build again, or gc deleted the other. */
static gboolean repair(const ImgSurvey *survey, const ImgRollback *rollback, const char *digest,
                       GError **error)
{
    if (!img_survey_confirm(survey, error))
        return FALSE;
    if (!img_survey_build(survey, rollback->to->id, error))
        return FALSE;
    g_autoptr(GPtrArray) moves =
        img_ledger_repair_rollback(survey->published->ledger, rollback, digest);
    return make_moves(survey, moves, digest, &(gboolean){FALSE}, error);
}

static gboolean require_signed(ImgHosts *hosts, const ImgSurvey *survey, const ImgBuild *build,
                               GError **error)
{
    gboolean may = FALSE;
    if (!img_signer_allows(hosts, survey->task, survey->published, build->digest, &may, error))
        return FALSE;
    if (!may)
        return img_fail(error, IMG_ERROR_FAILED,
                        "the build to go back to, %s, has no pass that this key signed, so "
                        "consumers that verify would refuse it; --allow-unsigned goes there all "
                        "the same",
                        build->id);
    return TRUE;
}

static void set_latest(ImgRolledBack *done, const ImgPublished *published, const ImgBuild *build)
{
    g_strlcpy(done->key, build->key, sizeof done->key);
    img_artifact_free(done->latest);
    done->latest = img_artifact_new(published, build);
}

/* IMG_ERROR_NOT_FOUND means that the build which it chose was deleted under its hands. */
static gboolean try_once(const Work *work, GError **error)
{
    const ImgSurvey *survey = &work->survey;
    const ImgLedger *ledger = survey->published->ledger;
    ImgRollback rollback;
    if (!choose(work, &rollback, error))
        return FALSE;
    if (!work->request->takes_unsigned && !require_signed(work->hosts, survey, rollback.to, error))
        return FALSE;
    set_latest(work->done, survey->published, rollback.to);
    img_text_assign(&work->done->held, rollback.from ? rollback.from->id : NULL);

    /* A rollback goes by the tags as it finds them, so it is always their newest. */
    ImgRun run = *survey->run;
    img_run_outrank_all(&run, ledger, img_clock_now());
    g_autoptr(GPtrArray) moves = img_ledger_roll_back(ledger, &run, &rollback);
    const char *kept = work->done->latest->digest;
    gboolean is_twin = FALSE;
    if (!make_moves(survey, moves, kept, &is_twin, error) ||
        !repair(survey, &rollback, kept, error))
        return FALSE;
    return !is_twin || work->request->to || try_once(work, error);
}

static gboolean move_latest(const Work *work, GError **error)
{
    const ImgSurvey *survey = &work->survey;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        g_autoptr(GError) cause = NULL;
        if (try_once(work, &cause))
            return TRUE;
        if (!img_error_is(cause, IMG_ERROR_NOT_FOUND))
            return img_pass_on(error, cause);
        img_task_say(survey->task, IMG_EVENT_NOTE,
                     "the build to go back to has just been deleted; choosing again");
        if (!img_survey_refresh(survey, error))
            return FALSE;
    }
    return img_fail(error, IMG_ERROR_UNAVAILABLE,
                    "the earlier builds in %s are being deleted; try again when gc has ended",
                    survey->published->destination->repository);
}

static gboolean move_tags(const Work *work, GError **error)
{
    return img_follow_latest(
        &work->survey, img_catalog_tags(work->hosts->workspace->catalog, work->done->name), error);
}

/* Of its own ImgTagMove: the orphans' marks that are owed. The caller owns the array. */
static GPtrArray *list_orphans(const ImgPublished *published)
{
    GPtrArray *orphans = g_ptr_array_new();
    img_foreach (ImgTagMove *, move, published->owed) {
        ImgMark mark;
        if (img_mark_parse(move->tag, &mark) && mark.kind == IMG_MARK_ORPHAN)
            g_ptr_array_add(orphans, move);
    }
    return orphans;
}

/* The marks come last, so that a rollback which stops short finds work left when it is run again.
 * Sets *@had_work if any was owed. */
static gboolean follow_parent(const Work *work, gboolean *had_work, GError **error)
{
    const ImgSurvey *survey = &work->survey;
    if (!img_survey_recent(survey, error))
        return FALSE;
    g_autoptr(GPtrArray) found = list_orphans(survey->published);
    if (found->len == 0)
        return TRUE;
    *had_work = TRUE;
    const ImgBuild *latest = img_ledger_latest(survey->published->ledger);
    g_autoptr(GError) stuck = NULL;
    if (latest && latest->held && !move_latest(work, &stuck) &&
        !img_error_is(stuck, IMG_ERROR_FAILED))
        return img_pass_on(error, stuck);
    if (!move_tags(work, error))
        return FALSE;
    g_autoptr(GPtrArray) orphans = list_orphans(survey->published);
    if (!make_moves(survey, orphans, NULL, &(gboolean){FALSE}, error))
        return FALSE;
    return !stuck || img_pass_on(error, stuck);
}

static ImgRolledBack *start(const char *name)
{
    return img_new(ImgRolledBack, .name = g_strdup(name),
                   .descendants = img_array_new(img_rolled_back_free));
}

/* Returns whether any of them had yet to follow. */
static gboolean take_descendants(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                                 const ImgRollbackRequest *request, ImgRolledBack *whole)
{
    const ImgCatalog *catalog = hosts->workspace->catalog;
    g_autoptr(ImgList) names = img_lineage_descendants(catalog, request->name);
    gboolean had_work = FALSE;
    g_ptr_array_set_size(whole->descendants, 0);
    img_list_each (names, name) {
        g_autoptr(ImgRolledBack) done = start(name);
        g_autoptr(ImgPlan) plan = img_plan_of_published(hosts, task, inputs, name);
        g_autoptr(ImgPublished) published = img_published_copy(plan->published);
        Work work = {hosts, {task, published, &plan->run}, request, TRUE, done};
        if (img_error_pass_copy(plan->error, &done->error))
            follow_parent(&work, &had_work, &done->error);
        if (done->latest || done->error)
            g_ptr_array_add(whole->descendants, g_steal_pointer(&done));
    }
    return had_work;
}

ImgRolledBack *img_rollback(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                            const ImgRollbackRequest *request, GError **error)
{
    g_autoptr(ImgPlan) plan = img_plan_of_published(hosts, task, inputs, request->name);
    if (!img_error_pass_copy(plan->error, error))
        return NULL;
    g_autoptr(ImgRolledBack) done = start(request->name);
    g_autoptr(ImgPublished) published = img_published_copy(plan->published);
    Work work = {hosts, {task, published, &plan->run}, request, FALSE, done};
    const ImgLedger *ledger = published->ledger;
    if (!img_survey_confirm(&work.survey, error))
        return NULL;
    if (!img_ledger_has_tag(ledger, IMG_LATEST))
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s has never been promoted in %s",
                             request->name, published->destination->repository);

    /* The last rollback may have been stopped on its way to the children. */
    const ImgPromo *last = img_ledger_last_promo(ledger, NULL);
    const ImgBuild *latest = img_ledger_latest(ledger), *held = img_ledger_held(ledger, NULL);
    gboolean may_be_unfinished =
        !request->to && held && latest && !last->checks && img_text_is(last->key, latest->key);
    if (may_be_unfinished && take_descendants(hosts, task, inputs, request, done)) {
        img_task_say(task, IMG_EVENT_NOTE,
                     "the last rollback had not reached all images that are built on %s, so this "
                     "one only finishes it",
                     request->name);
        set_latest(done, published, latest);
        done->held = g_strdup(held->id);
        return g_steal_pointer(&done);
    }

    if (!move_latest(&work, error))
        return NULL;
    move_tags(&work, &done->error);
    take_descendants(hosts, task, inputs, request, done);
    const ImgBuild *left = img_ledger_build(ledger, done->held);
    if (left && left->digest)
        done->suspects = img_aftermath_find(task, inputs, plan, left->digest, done->latest->digest,
                                            &done->advice);
    return g_steal_pointer(&done);
}

void img_rolled_back_free(ImgRolledBack *done)
{
    g_free(done->name);
    img_artifact_free(done->latest);
    g_free(done->held);
    g_clear_error(&done->error);
    img_array_free(done->descendants);
    img_array_free(done->suspects);
    g_free(done->advice);
    g_free(done);
}
