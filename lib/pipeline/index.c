#include "pipeline/index.h"

#include "core/text.h"
#include "pipeline/action.h"
#include "pipeline/survey.h"

char *img_index_tell(const ImgPlan *member, const char *text)
{
    g_autofree char *platform = img_platform_format(member->spec->platform);
    return g_strconcat(platform, ": ", text, NULL);
}

static gboolean has_problem(const GPtrArray *problems, const char *message)
{
    img_foreach (const ImgProblem *, problem, problems) {
        if (img_text_is(problem->message, message))
            return TRUE;
    }
    return FALSE;
}

static void gather_problems(const ImgPlan *plan)
{
    img_foreach (const ImgPlan *, member, plan->members) {
        img_foreach (const ImgProblem *, problem, member->problems) {
            if (!has_problem(plan->problems, problem->message))
                img_problems_add(plan->problems, plan->spec->entry, problem->severity,
                                 problem->rule, "%s", problem->message);
        }
    }
}

static gboolean accept_members(const ImgPlan *plan, GError **error)
{
    if (!img_spec_accept(plan->spec, error))
        return FALSE;
    img_foreach (const ImgPlan *, member, plan->members) {
        g_autofree char *lead = img_index_tell(member, "");
        if (member->error)
            return img_fail(error, member->error->code, "%s%s", lead, member->error->message);
    }
    return TRUE;
}

static void join_runs(ImgPlan *plan)
{
    g_autofree ImgRun *runs = g_new(ImgRun, plan->members->len);
    img_foreach (const ImgPlan *, member, plan->members)
        runs[member_index] = member->run;
    img_run_join(&plan->run, runs, plan->members->len);
}

/* Takes the most that any member needs, and the reasons of all that need something. */
static gboolean take_work(ImgPlan *plan)
{
    g_autoptr(ImgList) reasons = img_list_new();
    plan->decision.action = IMG_ACTION_NONE;
    img_foreach (const ImgPlan *, member, plan->members) {
        if (member->decision.action < plan->decision.action)
            plan->decision = img_decision_for(member->decision.reason, NULL);
        if (member->decision.action != IMG_ACTION_NONE)
            g_ptr_array_add(reasons, img_index_tell(member, member->reason));
    }
    plan->reason = reasons->len > 0 ? img_list_join(reasons, "; ") : NULL;
    return reasons->len > 0;
}

static void hold(ImgPlan *plan, const ImgBuild *held)
{
    plan->decision = img_decision_for(IMG_REASON_HELD, held);
    plan->reason = img_decision_explain(&plan->decision);
    img_foreach (ImgPlan *, member, plan->members) {
        member->decision = img_decision_for(IMG_REASON_HELD, NULL);
        img_text_assign(&member->reason, plan->reason);
    }
}

static void decide(const ImgSession *session, ImgTask *task, ImgPlan *plan)
{
    const ImgLedger *ledger = plan->published->ledger;
    gboolean rebuilds = FALSE;
    g_autoptr(GPtrArray) builds = g_ptr_array_new();
    img_foreach (const ImgPlan *, member, plan->members) {
        rebuilds |= img_session_rebuilds(session, member->spec);
        g_ptr_array_add(builds, (gpointer)member->decision.build);
    }
    const ImgBuild *newest = img_ledger_newest(ledger, plan->run.key);
    if (newest && newest->held && !rebuilds) {
        hold(plan, newest);
    } else if (!take_work(plan)) {
        plan->decision =
            img_ledger_decide_index(ledger, &plan->run, builds, session->options.at_revision);
        img_action_check_tags(session, task, plan);
        plan->reason = img_decision_explain(&plan->decision);
    }
}

gboolean img_index_plan(ImgSession *session, ImgTask *task, ImgPlan *plan, ImgPlanDepth depth,
                        GError **error)
{
    gather_problems(plan);
    if (!accept_members(plan, error))
        return FALSE;
    if (depth == IMG_PLAN_BASE)
        return TRUE;
    join_runs(plan);
    const ImgPlan *last = plan->members->pdata[plan->members->len - 1];
    if (!last->published)
        return take_work(plan);

    plan->published = img_published_copy(last->published);
    plan->run.short_stamps = last->run.short_stamps;
    const ImgLedger *ledger = plan->published->ledger;
    gboolean list_suffices =
        depth < IMG_PLAN_CONFIRMED && img_ledger_is_settled(ledger, &plan->run);
    if (!list_suffices &&
        !img_survey_confirm(&(ImgSurvey){task, plan->published, &plan->run}, error))
        return FALSE;
    g_autoptr(GPtrArray) told_already = img_problems_new();
    img_action_outrank_future(&plan->run, ledger, plan->spec, told_already);
    plan->latest = img_ledger_latest(ledger);
    decide(session, task, plan);
    return TRUE;
}
