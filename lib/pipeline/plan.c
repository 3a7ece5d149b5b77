#include "pipeline/plan.h"

#include "config/inputs.h"
#include "core/text.h"
#include "ledger/promote.h"
#include "pipeline/action.h"
#include "pipeline/ancestry.h"
#include "pipeline/index.h"
#include "pipeline/source.h"
#include "pipeline/target.h"
#include "spec/compat.h"
#include "spec/platforms.h"
#include "verify/fleet.h"
#include "verify/suite.h"

enum { THREADS = 64 };

/* What a Dockerfile makes of these variables is known only once it is built. */
static gboolean sets_own_requirement(const ImgWorkspace *workspace, const ImgEntry *entry)
{
    if (img_map_get(entry->env, "NVIDIA_REQUIRE_CUDA"))
        return TRUE;
    if (!entry->dockerfile)
        return FALSE;
    g_autofree char *text = img_workspace_load_text(workspace, entry->dockerfile, NULL);
    return img_text_matches(".*NVIDIA_(DISABLE_REQUIRE|REQUIRE_CUDA).*", text);
}

static void add_fleet_problems(const ImgPlan *plan, const GPtrArray *findings, ImgSeverity severity)
{
    img_foreach (const ImgFinding *, finding, findings)
        img_plan_add_problem(
            plan, severity, "fleet",
            "%s, in the NVIDIA_REQUIRE_CUDA of %s (rule fleet): %s; `waive: {fleet: "
            "<reason>}` builds it regardless",
            finding->found, plan->target.pins->base->ref, finding->fix);
}

static void check_fleet(const ImgWorkspace *workspace, const ImgPlan *plan)
{
    const ImgPin *base = plan->target.pins->base;
    const ImgEntry *entry = plan->spec->entry;
    if (plan->spec->fleet->len == 0)
        return;
    img_compat_check_cudnn(plan->spec, workspace, base->cudnn, plan->problems);
    if (img_map_get(entry->waive, IMG_FLEET_CHECK) || sets_own_requirement(workspace, entry))
        return;

    g_autoptr(ImgMap) variables = img_map_new();
    img_map_set(variables, "NVIDIA_REQUIRE_CUDA", base->requirement);
    img_map_set(variables, "NVIDIA_DISABLE_REQUIRE", base->disables_require);
    img_map_update(variables, entry->env);
    g_autoptr(ImgReport) report = img_report_new();
    img_fleet_check(workspace, plan->spec, variables, report);
    add_fleet_problems(plan, report->failures, IMG_PROBLEM_ERROR);
    add_fleet_problems(plan, report->warnings, IMG_PROBLEM_WARNING);
}

static gboolean make_recipe(const ImgPlanner *planner, GError **error)
{
    ImgPlan *plan = planner->plan;
    const ImgSession *session = planner->session;
    if (!img_target_make_recipe(planner, error))
        return FALSE;
    g_strlcpy(plan->run.key, plan->target.recipe->key, sizeof plan->run.key);
    plan->run.needs_gpu = img_spec_needs_gpu(plan->spec);
    return img_checks_hash(session->checks_hasher, plan->spec, &plan->run, error);
}

static gboolean work_out(const ImgPlanner *planner, GError **error)
{
    ImgPlanDepth depth = planner->depth;
    ImgSession *session = planner->session;
    ImgPlan *plan = planner->plan;
    if (!img_task_check(planner->task, error) || !img_spec_accept(plan->spec, error))
        return FALSE;
    if (depth >= IMG_PLAN_ACTION) {
        plan->published = img_ancestry_published(session, planner->task, plan->spec, error);
        if (!plan->published)
            return FALSE;
    }

    if (!img_target_find_base(planner, error))
        return FALSE;
    check_fleet(session->workspace, plan);
    if (!img_problems_accept(plan->problems, error))
        return FALSE;
    if (depth == IMG_PLAN_BASE)
        return TRUE;

    if (!make_recipe(planner, error))
        return FALSE;
    if (plan->published)
        return img_action_choose(session, planner->task, plan, depth, error);
    plan->decision =
        (ImgDecision){IMG_ACTION_BUILD, IMG_REASON_NEW_KEY, .refresh = plan->is_rebuilt};
    plan->reason = img_decision_explain(&plan->decision);
    return TRUE;
}

/* Takes @spec. */
static ImgPlan *start_plan(const ImgSession *session, ImgSpec *spec)
{
    ImgPlan *plan = g_new0(ImgPlan, 1);
    plan->spec = spec;
    plan->problems = img_problems_copy(spec->problems);
    plan->run = session->run;
    plan->run.at_revision = session->options.at_revision;
    return plan;
}

static void refuse(ImgPlan *plan)
{
    plan->decision.action = IMG_ACTION_REFUSE;
    img_text_assign(&plan->reason, plan->error->message);
}

/* Takes @spec. */
static ImgPlan *plan_leaf(ImgSession *session, ImgTask *task, ImgSpec *spec,
                          const ImgLockEntry *entry, ImgPlanDepth depth)
{
    ImgPlan *plan = start_plan(session, spec);
    plan->run.is_member = spec->platforms->len > 1;
    plan->run.platform = spec->platform;
    plan->is_rebuilt = img_session_rebuilds(session, spec);
    if (!work_out(&(ImgPlanner){session, task, plan, entry, depth}, &plan->error))
        refuse(plan);
    return plan;
}

static ImgPlan *plan_whole(ImgSession *session, ImgTask *task, const char *name,
                           const ImgLock *lock, ImgPlanDepth depth)
{
    ImgSpec *spec = img_spec_new(session->workspace, name);
    if (spec->platforms->len == 1)
        return plan_leaf(session, task, spec, img_map_find(lock, spec->id), depth);

    ImgPlan *plan = start_plan(session, spec);
    plan->members = img_array_new(img_plan_free);
    img_foreach (const ImgPlatform *, platform, spec->platforms) {
        ImgSpec *member = img_spec_new_on(session->workspace, name, platform);
        g_ptr_array_add(plan->members,
                        plan_leaf(session, task, member, img_map_find(lock, member->id), depth));
    }
    if (!img_index_plan(session, task, plan, depth, &plan->error))
        refuse(plan);
    return plan;
}

ImgPlan *img_plan_new(ImgSession *session, ImgTask *task, const char *name, const ImgLock *lock,
                      ImgPlanDepth depth)
{
    ImgPlan *plan = plan_whole(session, task, name, lock, depth);
    if (depth == IMG_PLAN_CONFIRMED)
        img_source_set(session, plan);
    return plan;
}

ImgPlan *img_plan_new_with(ImgSession *session, ImgTask *task, const char *id,
                           const ImgLockEntry *entry, ImgPlanDepth depth)
{
    return plan_leaf(session, task, img_spec_new_by_id(session->workspace, id), entry, depth);
}

/* Takes @spec. */
static ImgPlan *plan_checks(const ImgSession *session, ImgSpec *spec)
{
    ImgPlan *plan = start_plan(session, spec);
    plan->decision = img_decision_for(IMG_REASON_CHECKS_CHANGED, NULL);
    if (!img_spec_accept(spec, &plan->error))
        return plan;
    plan->run.needs_gpu = img_spec_needs_gpu(spec);
    img_checks_hash(session->checks_hasher, spec, &plan->run, &plan->error);
    return plan;
}

ImgPlan *img_plan_of_published(ImgSession *session, ImgTask *task, const char *name)
{
    ImgPlan *plan = plan_checks(session, img_spec_new(session->workspace, name));
    if (!plan->error && plan->spec->platforms->len > 1) {
        plan->members = img_array_new(img_plan_free);
        img_foreach (const ImgPlatform *, platform, plan->spec->platforms) {
            ImgPlan *member =
                plan_checks(session, img_spec_new_on(session->workspace, name, platform));
            member->run.is_member = TRUE;
            g_ptr_array_add(plan->members, member);
        }
        img_index_join_runs(plan);
    }
    /* A name that the workspace cannot read has no checks, but may have builds. */
    g_clear_error(&plan->error);
    plan->published = img_ancestry_published(session, task, plan->spec, &plan->error);
    if (!plan->published)
        return plan;
    plan->run.short_stamps = plan->published->destination->short_stamps;
    img_foreach (ImgPlan *, member, plan->members)
        member->published = img_published_copy(plan->published);
    return plan;
}

GPtrArray *img_plan_leaves(const ImgPlan *plan)
{
    GPtrArray *leaves = g_ptr_array_new();
    if (plan->members)
        g_ptr_array_extend(leaves, plan->members, NULL, NULL);
    else
        g_ptr_array_add(leaves, (gpointer)plan);
    return leaves;
}

GPtrArray *img_plans_leaves(const GPtrArray *plans)
{
    GPtrArray *leaves = g_ptr_array_new();
    img_foreach (const ImgPlan *, plan, plans)
        g_ptr_array_extend_and_steal(leaves, img_plan_leaves(plan));
    return leaves;
}

const ImgPlan *img_plan_chosen(const ImgSession *session, const ImgPlan *plan, GError **error)
{
    g_autoptr(GPtrArray) leaves = img_plan_leaves(plan);
    img_foreach (const ImgPlan *, leaf, leaves) {
        if (img_session_takes(session, leaf->spec))
            return leaf;
    }
    g_autofree char *wanted = img_list_join(session->options.platforms, " or ");
    return img_fail_null(error, IMG_ERROR_INVALID, "%s is not made for %s; see its `platforms`",
                         plan->spec->name, wanted);
}

ImgMap *img_plan_inputs(const ImgPlan *plan)
{
    ImgMap *inputs = img_map_new();
    g_autoptr(GPtrArray) leaves = img_plan_leaves(plan);
    img_foreach (const ImgPlan *, leaf, leaves) {
        img_map_each (leaf->target.recipe->inputs, input)
            img_map_put(inputs, input->key,
                        g_strconcat(input->text, img_map_get(inputs, input->key), NULL));
    }
    return inputs;
}

gboolean img_plan_accept(const ImgPlan *plan, GError **error)
{
    if (plan->error)
        g_propagate_error(error, g_error_copy(plan->error));
    return !plan->error;
}

const ImgBuild *img_plan_held(const ImgPlan *plan)
{
    if (!plan->published || !*plan->run.key)
        return NULL;
    const ImgBuild *held = img_ledger_held(plan->published->ledger, plan->run.key);
    return held || plan->decision.reason != IMG_REASON_HELD ? held : plan->decision.build;
}

void img_plan_free(ImgPlan *plan)
{
    if (!plan)
        return;
    img_spec_free(plan->spec);
    img_array_free(plan->problems);
    img_lock_entry_free(plan->target.pins);
    img_recipe_free(plan->target.recipe);
    img_pin_unref(plan->target.parent);
    img_array_free(plan->members);
    img_published_free(plan->published);
    g_clear_error(&plan->error);
    g_free(plan->reason);
    g_free(plan);
}

typedef struct {
    ImgSession *session;
    ImgTask *task;
    const ImgList *names;
    const ImgLock *lock;
    ImgPlanDepth depth;
    ImgPlanFunc take;
    void *data;
} Batch;

static void plan_one(gsize index, void *data)
{
    const Batch *batch = data;
    ImgPlan *plan = img_plan_new(batch->session, batch->task, batch->names->pdata[index],
                                 batch->lock, batch->depth);
    batch->take(plan, index, batch->data);
}

void img_plan_each(ImgSession *session, ImgTask *task, const ImgList *names, const ImgLock *lock,
                   ImgPlanDepth depth, ImgPlanFunc take, void *data)
{
    guint connections = depth >= IMG_PLAN_ACTION ? img_session_connections(session) : 0;
    img_parallel(names->len, connections > 0 ? connections : THREADS, plan_one,
                 &(Batch){session, task, names, lock, depth, take, data});
}

static void keep_plan(ImgPlan *plan, gsize index, void *plans)
{
    ((GPtrArray *)plans)->pdata[index] = plan;
}

GPtrArray *img_plan_many(ImgSession *session, ImgTask *task, const ImgList *names,
                         const ImgLock *lock, ImgPlanDepth depth)
{
    GPtrArray *plans = img_array_new(img_plan_free);
    g_ptr_array_set_size(plans, (gint)names->len);
    img_plan_each(session, task, names, lock, depth, keep_plan, plans);
    return plans;
}

void img_plan_warn(ImgTask *task, const char *name, const GPtrArray *problems)
{
    img_foreach (const ImgProblem *, problem, problems) {
        if (problem->severity == IMG_PROBLEM_WARNING)
            img_task_say(task, IMG_EVENT_NOTE, "warning: %s: %s", name, problem->message);
    }
}
