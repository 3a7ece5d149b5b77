#include "publish/await.h"

#include "ledger/claim.h"
#include "ledger/promote.h"
#include "plan/decide.h"
#include "published/ancestry.h"
#include "published/awaited.h"
#include "published/survey.h"

enum { FIRST_POLL_S = 1, LONGEST_POLL_S = 30 };

/* An index with a platform to build, an image whose parent or donor has moved and an image that is
 * built again to be signed keep their key. */
static gboolean is_outdated(const ImgPlan *plan, const ImgBuild *build)
{
    gboolean keeps_key = img_plan_has_index(plan) || plan->spec->parent ||
                         plan->decision.reason == IMG_REASON_DONOR ||
                         plan->decision.reason == IMG_REASON_UNKNOWN_ORIGIN;
    if (plan->decision.action != IMG_ACTION_BUILD || !keeps_key)
        return FALSE;
    return img_ledger_build(plan->published->ledger, build->id) != NULL;
}

static gboolean is_held(const ImgLedger *ledger, const ImgRun *run)
{
    const ImgBuild *newest = img_ledger_newest(ledger, run->key);
    return run->is_held || (newest && newest->held && !newest->is_orphan);
}

/* A candidate that is too old or outdated is about to be replaced, and is not the one to test. */
static const ImgBuild *find_build(ImgHosts *hosts, const ImgSurvey *survey, const ImgPlan *plan,
                                  const ImgAwaitRequest *request)
{
    const ImgLedger *ledger = survey->published->ledger;
    if (!request->candidate || is_held(ledger, survey->run))
        return img_claims_choose(ledger, survey->run);
    const ImgBuild *usable = img_ledger_usable(ledger, survey->run->key, survey->run->checks);
    if (!usable || is_outdated(plan, usable) ||
        img_decide_is_too_old(
            hosts->workspace->settings, &plan->run,
            img_decide_built_at(hosts, survey->task, plan->targets->pdata[0], usable)))
        return NULL;
    if (request->checked && !img_run_is_among(survey->run, usable->passed) &&
        !img_awaited_is_checked(hosts, survey->task, survey->published, survey->run, usable))
        return NULL;
    return usable;
}

/* A parent or a platform that is held once it is built leaves no tag of this plan's key. Only a new
 * plan shows that, and only an image that has been rolled back can need one. */
static gboolean has_become_held(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                                const ImgPlan *plan, const ImgLedger *ledger)
{
    gboolean was_rolled_back = FALSE;
    img_foreach (const ImgPromo *, promo, ledger->promos)
        was_rolled_back |= !promo->checks;
    if (!was_rolled_back || (!img_plan_has_index(plan) && !plan->spec->parent))
        return FALSE;
    g_autoptr(ImgHosts) fresh = img_hosts_new(hosts->workspace, &hosts->options);
    g_autoptr(ImgPlan) now = img_plan(fresh, task, inputs, plan->spec->name, IMG_PLAN_CONFIRMED);
    return now->run.is_held;
}

/* Asks by name for the tags of what the claims lead to, and of what an older release left. */
static gboolean confirm_others(const ImgSurvey *survey, GError **error)
{
    const ImgLedger *ledger = survey->published->ledger;
    const ImgRun *run = survey->run;
    g_autoptr(GPtrArray) claims = img_claims_read(ledger, run);
    g_autoptr(ImgList) asked = img_list_new();
    img_list_addf(asked, "%s-%s", run->key, run->checks);
    img_foreach (const ImgClaim *, claim, claims) {
        ImgRun theirs = img_claim_run(claim, run);
        g_autofree char *pair = g_strconcat(claim->key, "-", claim->checks, NULL);
        if (!img_list_has(asked, pair) &&
            !img_survey_confirm(&(ImgSurvey){survey->task, survey->published, &theirs}, error))
            return FALSE;
        img_list_add(asked, pair);
        if (img_ledger_for_consumers(ledger, &theirs))
            break;
    }
    for (const ImgBuild *build; (build = img_claims_choose(ledger, run)) && !build->digest;) {
        if (!img_survey_build(survey, build->id, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean confirm(const ImgSurvey *survey, ImgRun *run, GError **error)
{
    if (*run->key && !img_survey_confirm_run(survey->task, survey->published, run, error))
        return FALSE;
    return confirm_others(survey, error);
}

/* Has the ancestors in @published, which is @spec's, judged by the checks that their builder last
 * claimed for them, where it has, and not by this release's. */
static void follow_claims(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const ImgSpec *spec, const ImgPublished *published)
{
    ImgPlanInputs with_source = *inputs;
    with_source.with_source = TRUE;
    img_foreach (ImgAncestor *, ancestor, published->ancestors) {
        spec = spec->parent;
        g_autoptr(ImgPlan) plan = img_plan(hosts, task, &with_source, spec->name, IMG_PLAN_RECIPE);
        g_autoptr(ImgPublished) theirs = img_published_find(hosts, task, spec->name, NULL);
        g_autoptr(ImgList) hashes = img_list_new();
        img_foreach (const ImgTarget *, target, theirs ? plan->targets : NULL) {
            g_autoptr(GPtrArray) claims = img_claims_read(theirs->ledger, &target->run);
            const ImgClaim *newest = img_at(claims, 0);
            img_list_add(hashes, newest ? newest->checks : NULL);
        }
        if (hashes->len < plan->targets->len)
            continue;
        img_array_free(ancestor->hashes);
        ancestor->hashes = g_steal_pointer(&hashes);
    }
}

/* A plan has looked at what lies under a child with this release's checks, so that is done anew. */
static ImgPublished *look(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const ImgPlan *plan, const ImgAwaitRequest *request, ImgRun *run,
                          GError **error)
{
    gboolean is_seen = !plan->error && (!plan->spec->parent || request->candidate);
    g_autoptr(ImgPublished) published = is_seen ? img_published_copy(plan->published)
                                                : img_ancestry_find(hosts, task, plan->spec, error);
    if (!published)
        return NULL;
    ImgSurvey survey = {task, published, run};
    if (!is_seen)
        follow_claims(hosts, task, inputs, plan->spec, published);
    if (is_seen ? !confirm_others(&survey, error) : !confirm(&survey, run, error))
        return NULL;
    return g_steal_pointer(&published);
}

/* A newer release may have built what this one refuses, such as a CUDA that its tables lack. */
static ImgArtifact *find_despite_refusal(ImgHosts *hosts, ImgTask *task,
                                         const ImgPlanInputs *inputs, const ImgPlan *plan,
                                         const ImgAwaitRequest *request, GError **error)
{
    ImgRun run = plan->run;
    *run.key = '\0';
    gboolean may_be_built =
        *run.source && !request->candidate && img_error_status(plan->error) == IMG_STATUS_WRONG;
    g_autoptr(ImgPublished) published =
        may_be_built ? look(hosts, task, inputs, plan, request, &run, NULL) : NULL;
    const ImgBuild *build = published ? img_claims_choose(published->ledger, &run) : NULL;
    if (build)
        return img_artifact_new(published, build);
    img_error_pass_copy(plan->error, error);
    return NULL;
}

ImgArtifact *img_await_build(ImgHosts *hosts, ImgTask *parent, const ImgPlanInputs *inputs,
                             const ImgPlan *plan, const ImgAwaitRequest *request, char **held,
                             GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, request->time_limit);
    if (plan->error)
        return find_despite_refusal(hosts, task, inputs, plan, request, error);
    ImgRun run = plan->run;
    g_autoptr(ImgPublished) published = look(hosts, parent, inputs, plan, request, &run, error);
    if (!published)
        return NULL;
    ImgSurvey survey = {task, published, &run};
    const ImgBuild *build = find_build(hosts, &survey, plan, request);
    if (!build && !request->wait && !is_held(published->ledger, &run))
        return img_fail_null(error, IMG_ERROR_FAILED,
                             "%s has no passed image of the key %s (%s); build it with 'imgctl "
                             "build --push', or use --wait",
                             published->destination->repository, run.key, plan->reason);
    if (!build && !is_held(published->ledger, &run))
        img_task_say(task, IMG_EVENT_NOTE, "waiting for the key %s to pass (%s)", run.key,
                     plan->reason);
    for (int pause = FIRST_POLL_S; !build && !is_held(published->ledger, &run);
         pause = MIN(pause + 1, LONGEST_POLL_S)) {
        if (!img_task_sleep(task, pause, error) || !img_survey_list(&survey, error))
            return NULL;
        if (!confirm(&survey, &run, error))
            return NULL;
        run.is_held = has_become_held(hosts, task, inputs, plan, published->ledger);
        build = find_build(hosts, &survey, plan, request);
    }
    if (!build)
        return img_fail_null(error, IMG_ERROR_FAILED,
                             "%s: a rollback holds the key %s, and latest names no earlier sound "
                             "build to stand in for it; "
                             "'imgctl build --push --rebuild' makes a new one",
                             published->destination->repository, run.key);

    g_autoptr(GPtrArray) claims = img_claims_read(published->ledger, &run);
    if (claims->len > 0 && !request->candidate)
        run = img_claim_run(claims->pdata[0], &run);
    const ImgBuild *rolled_back = run.is_held ? img_ledger_held(published->ledger, run.key)
                                              : img_ledger_held_of_key(published->ledger, run.key);
    if (rolled_back) {
        *held = g_strdup(rolled_back->id);
        img_task_say(task, IMG_EVENT_NOTE, "a rollback holds the build %s, so this is %s", *held,
                     build->id);
    }
    return img_artifact_new(published, build);
}
