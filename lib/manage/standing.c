#include "manage/standing.h"

#include "ledger/promote.h"
#include "oci/ref.h"
#include "pipeline/survey.h"

typedef struct {
    ImgSession *session;
    ImgTask *task;
    const GPtrArray *standings;
} Search;

static void standing_free(ImgStanding *standing)
{
    g_free(standing->name);
    g_free(standing->tag);
    g_free(standing->digest);
    g_free(standing->ref);
    g_free(standing->held);
    g_clear_error(&standing->error);
    g_free(standing);
}

ImgRun img_standing_run(const ImgSession *session, const ImgPublished *published, const char *name)
{
    ImgRun run = session->run;
    run.short_stamps = published->destination->short_stamps;
    g_autoptr(ImgSpec) spec = img_spec_new(session->workspace, name);
    if (!img_spec_accept(spec, NULL))
        return run;
    g_autofree ImgRun *runs = g_new(ImgRun, spec->platforms->len);
    img_foreach (const ImgPlatform *, platform, spec->platforms) {
        g_autoptr(ImgSpec) member = img_spec_new_on(session->workspace, name, platform);
        runs[platform_index] = run;
        img_checks_hash(session->checks_hasher, member, &runs[platform_index], NULL);
    }
    if (spec->platforms->len == 1)
        return runs[0];
    img_run_join(&run, runs, spec->platforms->len);
    return run;
}

static void judge_latest(const Search *search, ImgPublished *published, const ImgPromo *promo,
                         ImgStanding *standing)
{
    ImgRun run = img_standing_run(search->session, published, standing->name);
    if (!img_survey_trace(&(ImgSurvey){search->task, published, &run}, IMG_LATEST,
                          promo ? promo->key : NULL, &standing->error))
        return;
    const ImgBuild *latest = img_ledger_latest(published->ledger);
    standing->digest = g_strdup(img_ledger_digest(published->ledger, IMG_LATEST));
    if (img_build_has_failed(latest, &run))
        standing->proof = IMG_PROOF_FAILED;
    else if (standing->digest && !latest)
        standing->proof = IMG_PROOF_FOREIGN;
    else if (latest && img_run_is_among(&run, latest->passed))
        standing->proof = IMG_PROOF_PASSED;
}

static void find_one(gsize index, void *data)
{
    const Search *search = data;
    ImgStanding *standing = search->standings->pdata[index];
    g_autoptr(ImgPublished) published =
        img_session_published(search->session, search->task, standing->name, &standing->error);
    if (img_error_is(standing->error, IMG_ERROR_INVALID))
        g_clear_error(&standing->error); /* Such a name cannot have been published. */
    if (!published)
        return;
    const ImgLedger *ledger = published->ledger;
    const ImgBuild *held = img_ledger_held(ledger, NULL);
    const ImgPromo *promo = img_ledger_last_promo(ledger, NULL);
    standing->held = g_strdup(held ? held->id : NULL);
    standing->promoted_at = promo ? img_stamp_time(promo->stamp) : 0;
    standing->by_rollback = promo && !promo->checks;

    judge_latest(search, published, promo, standing);
    if (!standing->digest)
        return;
    g_autofree char *tag = img_published_tag(published, IMG_LATEST);
    standing->tag = img_ref_format(published->destination->repository, tag);
    standing->ref = img_ref_format(published->destination->repository, standing->digest);
}

GPtrArray *img_standing_find(ImgSession *session, ImgTask *task, const ImgList *names)
{
    GPtrArray *standings = img_array_new(standing_free);
    img_list_each (names, name) {
        ImgStanding *standing = g_new0(ImgStanding, 1);
        standing->name = g_strdup(name);
        g_ptr_array_add(standings, standing);
    }
    if (img_destination_is_set(session->workspace->settings))
        img_parallel(standings->len, img_session_connections(session), find_one,
                     &(Search){session, task, standings});
    return standings;
}
