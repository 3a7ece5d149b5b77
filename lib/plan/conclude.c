#include "plan/conclude.h"

#include "core/clock.h"
#include "core/text.h"
#include "ledger/promote.h"
#include "plan/decide.h"
#include "published/lacks.h"
#include "published/survey.h"

static GPtrArray *gather_problems(const ImgPlan *plan)
{
    GPtrArray *problems = img_problems_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    img_foreach (const ImgTarget *, target, plan->targets) {
        img_foreach (const ImgProblem *, problem, target->problems) {
            if (g_hash_table_add(seen, problem->message))
                img_problems_add(problems, plan->spec->entry, problem->severity, problem->rule,
                                 "%s", problem->message);
        }
    }
    return problems;
}

void img_conclude_run(ImgPlan *plan)
{
    g_autofree ImgRun *runs = g_new(ImgRun, plan->targets->len);
    img_foreach (const ImgTarget *, target, plan->targets)
        runs[target_index] = target->run;
    if (img_plan_has_index(plan))
        img_run_join(&plan->run, runs, plan->targets->len);
    else
        plan->run = runs[0];
}

static void adopt(ImgPlan *plan, const ImgTarget *only)
{
    plan->run = only->run;
    plan->published = img_published_ref(only->published);
    plan->latest = only->latest;
    plan->decision = only->decision;
    plan->reason = g_strdup(only->reason);
    plan->problems = g_ptr_array_ref(only->problems);
    plan->error = img_error_copy(only->error);
}

static void decide(ImgPlan *plan, ImgDecision decision)
{
    plan->decision = decision;
    g_free(plan->reason);
    plan->reason = img_decision_explain(&decision);
}

/* Takes the most that any target needs, and the reasons of all that need something. */
static gboolean take_work(ImgPlan *plan)
{
    g_autoptr(ImgList) reasons = img_list_new();
    plan->decision.action = IMG_ACTION_NONE;
    img_foreach (const ImgTarget *, target, plan->targets) {
        if (target->decision.action < plan->decision.action)
            plan->decision = img_decision_for(target->decision.reason, NULL);
        if (target->decision.action != IMG_ACTION_NONE)
            g_ptr_array_add(reasons, img_target_tell(target, target->reason));
    }
    plan->reason = reasons->len > 0 ? img_list_join(reasons, "; ") : NULL;
    return reasons->len > 0;
}

static void decide_index(ImgHosts *hosts, ImgTask *task, ImgPlan *plan)
{
    const ImgLedger *ledger = plan->published->ledger;
    gboolean rebuilds = FALSE;
    const ImgDecision *held = NULL;
    g_autoptr(GPtrArray) builds = g_ptr_array_new();
    img_foreach (const ImgTarget *, target, plan->targets) {
        rebuilds |= target->is_rebuilt;
        held = img_decision_is_held(&target->decision) ? &target->decision : held;
        g_ptr_array_add(builds, (gpointer)target->decision.build);
    }
    const ImgBuild *newest = img_ledger_newest(ledger, plan->run.key);
    if (newest && newest->held && !newest->is_orphan && !rebuilds) {
        decide(plan, img_decision_for(IMG_REASON_HELD, newest));
    } else if (held && !rebuilds) {
        plan->run.is_held = TRUE;
        decide(plan, img_decision_for(held->reason, held->build));
    } else if (!take_work(plan)) {
        ImgDecision decision = img_ledger_decide_index(ledger, &plan->run, builds);
        ImgLacks lacks = {0};
        if (decision.reason == IMG_REASON_UP_TO_DATE)
            lacks = img_lacks_find(hosts, task, plan->published, decision.build);
        if (lacks.evidence || lacks.signature)
            decision.reason = IMG_REASON_UNATTESTED;
        decide(plan, decision);
    }
}

static gboolean plan_index(ImgHosts *hosts, ImgTask *task, ImgPlan *plan, ImgPlanDepth depth,
                           GError **error)
{
    plan->problems = gather_problems(plan);
    if (!img_spec_accept(plan->spec, error))
        return FALSE;
    img_foreach (const ImgTarget *, target, plan->targets) {
        g_autofree char *lead = img_target_tell(target, "");
        if (target->error)
            return img_fail(error, target->error->code, "%s%s", lead, target->error->message);
    }
    if (depth == IMG_PLAN_BASE)
        return TRUE;
    img_conclude_run(plan);
    const ImgTarget *last = plan->targets->pdata[plan->targets->len - 1];
    if (!last->published)
        return take_work(plan);

    plan->published = img_published_copy(last->published);
    plan->run.short_stamps = last->run.short_stamps;
    const ImgLedger *ledger = plan->published->ledger;
    if (!img_decide_trusts_list(plan->spec, ledger, &plan->run, depth) &&
        !img_survey_confirm(&(ImgSurvey){task, plan->published, &plan->run}, error))
        return FALSE;
    img_run_outrank_future(&plan->run, ledger, img_clock_now());
    plan->latest = img_ledger_latest(ledger);
    decide_index(hosts, task, plan);
    return TRUE;
}

/* No target is worked on, but what `latest` names is tested unless it has a verdict. */
static void hold(ImgHosts *hosts, ImgTask *task, ImgPlan *plan)
{
    const ImgBuild *latest = plan->latest;
    ImgDecision decision = plan->decision;
    if (!plan->run.at_revision && latest && !latest->held &&
        !img_build_has_failed(latest, &plan->run) &&
        !img_decide_is_proven(hosts, task, plan->published, &plan->run, latest))
        decision.action = IMG_ACTION_TEST;
    decide(plan, decision);
    img_foreach (ImgTarget *, target, plan->targets) {
        target->decision = decision;
        if (target->run.in_index)
            target->decision.build = NULL;
        img_text_assign(&target->reason, plan->reason);
    }
}

static void check_tags(const ImgHosts *hosts, ImgTask *task, ImgPlan *plan)
{
    const ImgList *tags = img_catalog_tags(hosts->workspace->catalog, plan->spec->name);
    if (tags && !plan->run.at_revision && !img_survey_tags_follow(task, plan->published, tags))
        decide(plan, img_decision_for(IMG_REASON_UNTAGGED, plan->decision.build));
}

static const ImgBuild *find_held(const ImgPublished *published, const ImgRun *run,
                                 const ImgDecision *decision)
{
    if (!published || !*run->key)
        return NULL;
    const ImgBuild *held = img_ledger_held(published->ledger, run->key);
    return held || decision->reason != IMG_REASON_HELD ? held : decision->build;
}

void img_conclude_plan(ImgHosts *hosts, ImgTask *task, ImgPlan *plan, ImgPlanDepth depth)
{
    if (!img_plan_has_index(plan)) {
        adopt(plan, plan->targets->pdata[0]);
    } else if (!plan_index(hosts, task, plan, depth, &plan->error)) {
        plan->decision.action = IMG_ACTION_REFUSE;
        img_text_assign(&plan->reason, plan->error->message);
    }
    if (img_decision_is_held(&plan->decision))
        hold(hosts, task, plan);
    else if (plan->decision.reason == IMG_REASON_UP_TO_DATE)
        check_tags(hosts, task, plan);

    plan->held = find_held(plan->published, &plan->run, &plan->decision);
    img_foreach (ImgTarget *, target, plan->targets) {
        target->held = find_held(target->published, &target->run, &target->decision);
        if (!target->awaits || img_decision_is_held(&target->decision))
            img_decide_awaited(hosts, task, target);
    }
}
