#include "manage/await.h"

#include "ledger/promote.h"
#include "pipeline/action.h"
#include "pipeline/survey.h"

enum { FIRST_POLL_S = 1, LONGEST_POLL_S = 30 };

/* An index with a platform to build, a child whose parent has moved and an image that is built
 * again to be signed keep their key. */
static gboolean is_outdated(const ImgPlan *plan, const ImgBuild *build)
{
    gboolean keeps_key =
        plan->members || plan->spec->parent || plan->decision.reason == IMG_REASON_UNKNOWN_ORIGIN;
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
static const ImgBuild *find_build(const ImgSession *session, const ImgSurvey *survey,
                                  const ImgPlan *plan, gboolean candidate)
{
    const ImgLedger *ledger = survey->published->ledger;
    if (!candidate || is_held(ledger, survey->run))
        return img_ledger_for_consumers(ledger, survey->run);
    const ImgBuild *usable = img_ledger_usable(ledger, survey->run->key, survey->run->checks);
    if (!usable || is_outdated(plan, usable) ||
        img_session_too_old(session, img_action_built_at(session, survey->task, plan, usable)))
        return NULL;
    return usable;
}

/* A parent or a platform that is held once it is built leaves no tag of this plan's key. Only a new
 * plan shows that, and only an image that has been rolled back can need one. */
static gboolean has_become_held(const ImgSession *session, ImgTask *task, const ImgPlan *plan,
                                const ImgLedger *ledger)
{
    gboolean was_rolled_back = FALSE;
    img_foreach (const ImgPromo *, promo, ledger->promos)
        was_rolled_back |= !promo->checks;
    if (!was_rolled_back || (!plan->members && !plan->spec->parent))
        return FALSE;
    g_autoptr(ImgSession) fresh =
        img_session_new(session->workspace, &session->options, NULL, NULL);
    g_autoptr(ImgPlan) now =
        fresh ? img_plan_new(fresh, task, plan->spec->name, fresh->lock, IMG_PLAN_CONFIRMED) : NULL;
    return now && now->run.is_held;
}

ImgArtifact *img_await_build(const ImgSession *session, ImgTask *parent, const ImgPlan *plan,
                             const ImgAwaitRequest *request, char **held, GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, request->time_limit);
    g_autoptr(ImgPublished) published = img_published_copy(plan->published);
    ImgRun run = plan->run;
    ImgSurvey survey = {task, published, &run};
    const ImgBuild *build = find_build(session, &survey, plan, request->candidate);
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
        if (!img_survey_confirm_run(task, published, &run, error))
            return NULL;
        run.is_held = has_become_held(session, task, plan, published->ledger);
        build = find_build(session, &survey, plan, request->candidate);
    }
    if (!build)
        return img_fail_null(error, IMG_ERROR_FAILED,
                             "%s: a rollback holds the key %s, and latest names no earlier sound "
                             "build to stand in for it; "
                             "'imgctl build --push --rebuild' makes a new one",
                             published->destination->repository, run.key);

    const ImgBuild *rolled_back = run.is_held ? img_ledger_held(published->ledger, run.key)
                                              : img_ledger_held_of_key(published->ledger, run.key);
    if (rolled_back) {
        *held = g_strdup(rolled_back->id);
        img_task_say(task, IMG_EVENT_NOTE, "a rollback holds the build %s, so this is %s", *held,
                     build->id);
    }
    return img_artifact_new(published, build);
}
