#include "publish/standing.h"

#include "ledger/promote.h"
#include "oci/ref.h"
#include "plan/plan.h"
#include "published/survey.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlanInputs *inputs;
    const GPtrArray *standings;
    ImgChecksHasher *without_gpu;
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

/* Whether @build has passed the checks that the plan's image would have under `gpu: off`. */
static gboolean has_passed_without_gpu(const Search *search, const ImgPlan *plan,
                                       const ImgBuild *build)
{
    if (img_list_has(build->checked, plan->run.gpu_checks))
        return TRUE;
    g_autofree ImgRun *runs = g_new0(ImgRun, plan->targets->len);
    img_foreach (const ImgTarget *, target, plan->targets) {
        if (!*target->run.checks ||
            !img_checks_hash(search->without_gpu, target->spec, &runs[target_index], NULL))
            return FALSE;
    }
    ImgRun run = runs[0];
    if (img_plan_has_index(plan))
        img_run_join(&run, runs, plan->targets->len);
    return img_list_has(build->passed, run.gpu_checks);
}

static ImgStandingState judge(const Search *search, const ImgPlan *plan, const ImgBuild *latest)
{
    if (!latest)
        return IMG_STANDING_FOREIGN;
    if (img_build_has_failed(latest, &plan->run))
        return IMG_STANDING_FAILED;
    if (latest->held)
        return IMG_STANDING_HELD;
    if (img_run_is_among(&plan->run, latest->passed))
        return IMG_STANDING_PASSED;
    gboolean wants_gpu = search->hosts->gpu_policy != IMG_GPU_OFF;
    return wants_gpu && has_passed_without_gpu(search, plan, latest) ? IMG_STANDING_NO_GPU
                                                                     : IMG_STANDING_NONE;
}

static void judge_latest(const Search *search, const ImgPlan *plan, ImgPublished *published,
                         const ImgPromo *promo, ImgStanding *standing)
{
    ImgSurvey survey = {search->task, published, &plan->run};
    if (!img_survey_trace(&survey, IMG_LATEST, promo ? promo->key : NULL, &standing->error))
        return;
    const ImgBuild *latest = img_ledger_latest(published->ledger);
    if (latest && plan->spec->parent && !img_survey_build(&survey, latest->id, &standing->error))
        return;
    standing->digest = g_strdup(img_ledger_digest(published->ledger, IMG_LATEST));
    if (standing->digest)
        standing->state = judge(search, plan, latest);
}

static void find_one(gsize index, void *data)
{
    const Search *search = data;
    ImgStanding *standing = search->standings->pdata[index];
    g_autoptr(ImgPlan) plan =
        img_plan_of_published(search->hosts, search->task, search->inputs, standing->name);
    if (img_error_is(plan->error, IMG_ERROR_INVALID))
        return; /* Such a name cannot have been published. */
    if (!img_error_pass_copy(plan->error, &standing->error))
        return;
    g_autoptr(ImgPublished) published = img_published_copy(plan->published);
    const ImgLedger *ledger = published->ledger;
    const ImgBuild *held = img_ledger_held(ledger, NULL);
    const ImgPromo *promo = img_ledger_last_promo(ledger, NULL);
    standing->held = g_strdup(held ? held->id : NULL);
    standing->promoted_at = promo ? img_stamp_time(promo->stamp) : 0;
    standing->by_rollback = promo && !promo->checks;

    judge_latest(search, plan, published, promo, standing);
    if (!standing->digest)
        return;
    standing->tag = img_published_reference(published, IMG_LATEST);
    standing->ref = img_ref_format(published->destination->repository, standing->digest);
}

GPtrArray *img_standing_find(ImgHosts *hosts, ImgTask *task, const ImgList *names)
{
    GPtrArray *standings = img_array_new(standing_free);
    img_list_each (names, name) {
        ImgStanding *standing = img_new(ImgStanding, .name = g_strdup(name));
        g_ptr_array_add(standings, standing);
    }
    ImgPlanInputs inputs = {hosts->workspace, .run = img_inputs_start_run(0, FALSE, 0)};
    ImgChecksHasher *without_gpu = img_checks_hasher_new(hosts->workspace, TRUE);
    if (img_destination_is_set(hosts->workspace->settings))
        img_parallel(standings->len, img_hosts_connections(hosts), find_one,
                     &(Search){hosts, task, &inputs, standings, without_gpu});
    img_checks_hasher_free(without_gpu);
    return standings;
}
