#include "manage/rollback.h"

#include "core/clock.h"
#include "core/text.h"
#include "ledger/rollback.h"
#include "manage/standing.h"
#include "pipeline/follow.h"
#include "pipeline/labels.h"
#include "pipeline/publish.h"
#include "pipeline/signer.h"
#include "pipeline/survey.h"
#include "registry/image.h"
#include "registry/registry.h"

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

static gboolean choose(const ImgSurvey *survey, ImgRollback *rollback, GError **error)
{
    g_autoptr(ImgList) read = img_list_new();
    for (;;) {
        *rollback = img_ledger_choose_rollback(survey->published->ledger, survey->run, read);
        if (!rollback->unread)
            break;
        if (!read_promo(survey, rollback->unread, error))
            return FALSE;
        img_list_add(read, rollback->unread->tag);
    }
    if (!rollback->to)
        return img_fail(error, IMG_ERROR_FAILED, "%s has no earlier passed image to go back to",
                        survey->published->destination->repository);
    return TRUE;
}

/* A move whose source turns out to be gone is passed over. */
static gboolean make_moves(const ImgSurvey *survey, const GPtrArray *moves, GError **error)
{
    img_foreach (const ImgTagMove *, move, moves) {
        if (!move->digest && !img_survey_tag(survey, move->source, error))
            return FALSE;
        g_autofree char *digest =
            g_strdup(move->digest ? move->digest
                                  : img_ledger_digest(survey->published->ledger, move->source));
        if (digest && !img_publish_move(survey->task, survey->published, move, digest, error))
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
    return make_moves(survey, moves, error);
}

/* A later change to one platform would otherwise bring the others of a held index back.
 * Sets *@is_twin if the two hold the same images, as when two jobs ended at once. */
static gboolean hold_members(const ImgSurvey *survey, const ImgRollback *rollback, const char *kept,
                             gboolean *is_twin, GError **error)
{
    ImgPublished *published = survey->published;
    const char *repository = published->destination->repository;
    const char *held = rollback->from ? rollback->from->digest : NULL;
    gboolean may_be_index = FALSE;
    g_autofree char *there = held ? img_registry_head(published->registry, survey->task, repository,
                                                      held, &may_be_index, NULL)
                                  : NULL;
    if (!may_be_index)
        return TRUE;
    g_autoptr(ImgManifest) index =
        img_registry_manifest(published->registry, survey->task, repository, there, error);
    if (!index)
        return FALSE;
    *is_twin = TRUE;
    img_foreach (const ImgDescriptor *, child, index->children) {
        g_autoptr(ImgRemoteImage) bad = img_registry_image(published->registry, survey->task,
                                                           repository, child->digest, NULL, NULL);
        g_autoptr(ImgRemoteImage) good = img_registry_image(
            published->registry, survey->task, repository, kept, &child->platform, NULL);
        const char *id = img_remote_image_label(bad, IMG_LABEL_BUILD);
        gboolean stays = good && img_text_is(good->manifest, child->digest);
        *is_twin &= stays;
        if (stays || !img_tag_is_build(id))
            continue;
        g_autoptr(ImgArtifact) member =
            img_artifact_new(published, &(ImgBuild){.id = (char *)id, .digest = child->digest});
        if (!img_publish_mark(survey->task, published, member, IMG_MARK_HOLD, NULL, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean require_signed(const ImgSession *session, const ImgSurvey *survey,
                               const ImgBuild *build, GError **error)
{
    gboolean may = FALSE;
    if (!img_signer_allows(session, survey->task, survey->published, build->digest, &may, error))
        return FALSE;
    if (!may)
        return img_fail(error, IMG_ERROR_FAILED,
                        "the build to go back to, %s, has no pass that this key signed, so "
                        "consumers that verify would refuse it; --allow-unsigned goes there all "
                        "the same",
                        build->id);
    return TRUE;
}

/* IMG_ERROR_NOT_FOUND means that the build which it chose was deleted under its hands. With
 * @signing, that must be signed if the session's catalog signs. */
static ImgRolledBack *roll_back(const ImgSurvey *survey, const ImgSession *signing, GError **error)
{
    const ImgLedger *ledger = survey->published->ledger;
    ImgRollback rollback;
    if (!choose(survey, &rollback, error))
        return NULL;
    if (signing && !require_signed(signing, survey, rollback.to, error))
        return NULL;
    g_autoptr(ImgRolledBack) done = g_new0(ImgRolledBack, 1);
    g_strlcpy(done->key, rollback.to->key, sizeof done->key);
    done->latest = img_artifact_new(survey->published, rollback.to);
    done->held = g_strdup(rollback.from ? rollback.from->id : NULL);

    /* A rollback goes by the tags as it finds them, so it is always their newest. */
    ImgRun run = *survey->run;
    img_run_outrank_all(&run, ledger, img_clock_now());
    g_autoptr(GPtrArray) moves = img_ledger_roll_back(ledger, &run, &rollback);
    if (!make_moves(survey, moves, error))
        return NULL;
    if (!repair(survey, &rollback, done->latest->digest, error))
        return NULL;
    gboolean is_twin = FALSE;
    if (!hold_members(survey, &rollback, done->latest->digest, &is_twin, error))
        return NULL;
    return is_twin ? roll_back(survey, signing, error) : g_steal_pointer(&done);
}

ImgRolledBack *img_rollback(ImgSession *session, ImgTask *task, const char *name,
                            gboolean takes_unsigned, GError **error)
{
    g_autoptr(ImgPublished) published = img_session_published(session, task, name, error);
    if (!published)
        return NULL;
    const char *repository = published->destination->repository;
    ImgRun run = img_standing_run(session, published, name);
    ImgSurvey survey = {task, published, &run};
    if (!img_survey_confirm(&survey, error))
        return NULL;
    if (!img_ledger_has_tag(published->ledger, IMG_LATEST))
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s has never been promoted in %s", name,
                             repository);

    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(ImgRolledBack) done = roll_back(&survey, takes_unsigned ? NULL : session, &cause);
        if (done)
            return img_follow_latest(&survey, img_catalog_tags(session->workspace->catalog, name),
                                     error)
                       ? g_steal_pointer(&done)
                       : NULL;
        if (!img_error_is(cause, IMG_ERROR_NOT_FOUND))
            return img_pass_on_null(error, cause);
        img_task_say(task, IMG_EVENT_NOTE,
                     "the build to go back to has just been deleted; choosing again");
        if (!img_survey_refresh(&survey, error))
            return NULL;
    }
    return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                         "the earlier builds in %s are being deleted; try again when gc has ended",
                         repository);
}

void img_rolled_back_free(ImgRolledBack *done)
{
    img_artifact_free(done->latest);
    g_free(done->held);
    g_free(done);
}
