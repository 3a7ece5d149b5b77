#include "pipeline/index.h"

#include "core/text.h"
#include "pipeline/action.h"
#include "pipeline/lacks.h"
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

void img_index_join_runs(ImgPlan *plan)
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

static void hold(ImgHosts *hosts, ImgTask *task, ImgPlan *plan, ImgDecision decision)
{
    plan->decision = decision;
    img_action_check_latest(hosts, task, plan);
    plan->reason = img_decision_explain(&plan->decision);
    img_foreach (ImgPlan *, member, plan->members) {
        member->decision = plan->decision;
        member->decision.build = NULL;
        img_text_assign(&member->reason, plan->reason);
    }
}

static void check_evidence(ImgHosts *hosts, ImgTask *task, ImgPlan *plan)
{
    if (plan->decision.reason != IMG_REASON_UP_TO_DATE)
        return;
    ImgLacks lacks = img_lacks_find(hosts, task, plan->published, plan->decision.build);
    if (lacks.evidence || lacks.signature)
        plan->decision.reason = IMG_REASON_UNATTESTED;
}

static void decide(ImgHosts *hosts, ImgTask *task, ImgPlan *plan)
{
    const ImgLedger *ledger = plan->published->ledger;
    gboolean rebuilds = FALSE;
    const ImgPlan *held = NULL;
    g_autoptr(GPtrArray) builds = g_ptr_array_new();
    img_foreach (const ImgPlan *, member, plan->members) {
        rebuilds |= member->is_rebuilt;
        held = img_decision_is_held(&member->decision) ? member : held;
        g_ptr_array_add(builds, (gpointer)member->decision.build);
    }
    const ImgBuild *newest = img_ledger_newest(ledger, plan->run.key);
    if (newest && newest->held && !newest->is_orphan && !rebuilds) {
        hold(hosts, task, plan, img_decision_for(IMG_REASON_HELD, newest));
    } else if (held && !rebuilds) {
        plan->run.is_held = TRUE;
        hold(hosts, task, plan, img_decision_for(held->decision.reason, held->decision.build));
    } else if (!take_work(plan)) {
        plan->decision = img_ledger_decide_index(ledger, &plan->run, builds);
        check_evidence(hosts, task, plan);
        img_action_check_tags(hosts, task, plan);
        plan->reason = img_decision_explain(&plan->decision);
    }
}

gboolean img_index_plan(ImgHosts *hosts, ImgTask *task, ImgPlan *plan, ImgPlanDepth depth,
                        GError **error)
{
    gather_problems(plan);
    if (!accept_members(plan, error))
        return FALSE;
    if (depth == IMG_PLAN_BASE)
        return TRUE;
    img_index_join_runs(plan);
    const ImgPlan *last = plan->members->pdata[plan->members->len - 1];
    if (!last->published)
        return take_work(plan);

    plan->published = img_published_copy(last->published);
    plan->run.short_stamps = last->run.short_stamps;
    const ImgLedger *ledger = plan->published->ledger;
    if (!img_action_trusts_list(plan, depth) &&
        !img_survey_confirm(&(ImgSurvey){task, plan->published, &plan->run}, error))
        return FALSE;
    g_autoptr(GPtrArray) told_already = img_problems_new();
    img_action_outrank_future(&plan->run, ledger, plan->spec, told_already);
    plan->latest = img_ledger_latest(ledger);
    decide(hosts, task, plan);
    return TRUE;
}
