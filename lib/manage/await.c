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

/* A candidate that is too old or outdated is about to be replaced, and is not the one to test. */
static const ImgBuild *find_build(const ImgSession *session, const ImgSurvey *survey,
                                  const ImgPlan *plan, gboolean candidate)
{
    const ImgLedger *ledger = survey->published->ledger;
    const ImgBuild *newest = img_ledger_newest(ledger, survey->run->key);
    if (!candidate || (newest && newest->held))
        return img_ledger_for_consumers(ledger, survey->run);
    const ImgBuild *usable = img_ledger_usable(ledger, survey->run->key, survey->run->checks);
    if (!usable || is_outdated(plan, usable) ||
        img_session_too_old(session, img_action_built_at(session, survey->task, plan, usable)))
        return NULL;
    return usable;
}

ImgArtifact *img_await_build(const ImgSession *session, ImgTask *parent, const ImgPlan *plan,
                             const ImgAwaitRequest *request, char **held, GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, request->time_limit);
    g_autoptr(ImgPublished) published = img_published_copy(plan->published);
    ImgRun run = plan->run;
    ImgSurvey survey = {task, published, &run};
    const ImgBuild *build = find_build(session, &survey, plan, request->candidate);
    if (!build && !request->wait)
        return img_fail_null(error, IMG_ERROR_FAILED,
                             "%s has no passed image of the key %s (%s); build it with 'imgctl "
                             "build --push', or use --wait",
                             published->destination->repository, run.key, plan->reason);
    if (!build)
        img_task_say(task, IMG_EVENT_NOTE, "waiting for the key %s to pass (%s)", run.key,
                     plan->reason);
    for (int pause = FIRST_POLL_S; !build; pause = MIN(pause + 1, LONGEST_POLL_S)) {
        if (!img_task_sleep(task, pause, error) || !img_survey_list(&survey, error))
            return NULL;
        if (!img_survey_confirm_run(task, published, &run, error))
            return NULL;
        build = find_build(session, &survey, plan, request->candidate);
    }

    const ImgBuild *rolled_back = img_ledger_held_of_key(published->ledger, run.key);
    if (rolled_back) {
        *held = g_strdup(rolled_back->id);
        img_task_say(task, IMG_EVENT_NOTE, "a rollback holds the build %s, so this is %s", *held,
                     build->id);
    }
    return img_artifact_new(published, build);
}
