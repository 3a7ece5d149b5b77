#include "publish/follow.h"

#include "core/text.h"
#include "ledger/promote.h"
#include "oci/ref.h"
#include "sync/sync.h"

enum { ROUND_LIMIT = 10 };

static gboolean copy(ImgTask *task, const ImgPublished *published, const ImgRef *tag,
                     const char *digest, GError **error)
{
    static const ImgSyncFilter filter = {.referrers = TRUE};
    ImgMap *one = img_map_new();
    img_map_set(one, digest, tag->tag);
    g_autoptr(GPtrArray) pairs = img_array_new(img_sync_pair_free);
    g_ptr_array_add(
        pairs, img_sync_pair_new(
                   img_store_in_registry(published->registry, published->destination->repository),
                   img_store_in_registry(published->registry, tag->repository), &filter, one));
    g_autoptr(ImgSyncResult) result = img_sync_run(task, pairs, NULL, FALSE);
    img_foreach (const ImgSyncedTag *, synced, result->tags) {
        if (!img_error_pass_copy(synced->error, error))
            return FALSE;
    }
    return img_task_check(task, error);
}

/* It is copied by digest, so that no tag is written. */
gboolean img_follow_evidence(ImgTask *task, const ImgPublished *published, const ImgList *tags,
                             const char *digest, GError **error)
{
    img_list_each (tags, whole) {
        g_autoptr(ImgRef) tag = img_ref_parse(whole, NULL);
        if (img_text_is(tag->repository, published->destination->repository) ||
            !img_survey_names(task, published, tag, digest))
            continue;
        if (!copy(task, published, &(ImgRef){tag->repository, .tag = (char *)digest}, digest,
                  error))
            return FALSE;
    }
    return TRUE;
}

/* One that cannot be moved does not stop the rest. Sets *@moved if any had to be. */
static gboolean move_all(const ImgSurvey *survey, const ImgList *tags, const char *digest,
                         gboolean *moved, GError **error)
{
    g_autoptr(GError) first = NULL;
    img_list_each (tags, whole) {
        g_autoptr(ImgRef) tag = img_ref_parse(whole, NULL);
        if (img_survey_names(survey->task, survey->published, tag, digest))
            continue;
        *moved = TRUE;
        img_task_say(survey->task, IMG_EVENT_STEP, "tag %s", whole);
        GError *cause = NULL;
        if (!copy(survey->task, survey->published, tag, digest, &cause))
            g_prefix_error(
                &cause,
                "latest is right, but %s could not follow it; 'imgctl build --push' tries again: ",
                whole);
        img_error_keep_first(&first, cause);
    }
    if (first)
        return img_pass_on(error, first);
    return TRUE;
}

/* Another run may move `latest` and its tags meanwhile, so whoever has written looks again. */
gboolean img_follow_latest(const ImgSurvey *survey, const ImgList *tags, GError **error)
{
    const ImgLedger *ledger = survey->published->ledger;
    for (int round = 0; round < ROUND_LIMIT; round++) {
        const ImgBuild *latest = img_ledger_latest(ledger);
        if (!tags || !latest || latest->held || img_build_has_failed(latest, survey->run))
            return TRUE;
        g_autofree char *digest = g_strdup(latest->digest);
        gboolean moved = FALSE;
        if (!move_all(survey, tags, digest, &moved, error))
            return FALSE;
        if (moved && !img_survey_trace(survey, IMG_LATEST, NULL, error))
            return FALSE;
        if (img_text_is(digest, img_ledger_digest(ledger, IMG_LATEST)))
            return TRUE;
    }
    return img_fail(error, IMG_ERROR_UNAVAILABLE,
                    "%s: latest moves faster than its `tags` can follow",
                    survey->published->destination->repository);
}
