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
    ImgHosts *hosts = planner->hosts;
    if (!img_target_make_recipe(planner, error))
        return FALSE;
    g_strlcpy(plan->run.key, plan->target.recipe->key, sizeof plan->run.key);
    plan->run.needs_gpu = img_spec_needs_gpu(plan->spec);
    return img_checks_hash(hosts->checks_hasher, plan->spec, &plan->run, error);
}

static gboolean work_out(const ImgPlanner *planner, GError **error)
{
    ImgPlanDepth depth = planner->depth;
    ImgHosts *hosts = planner->hosts;
    ImgPlan *plan = planner->plan;
    if (!img_task_check(planner->task, error) || !img_spec_accept(plan->spec, error))
        return FALSE;
    if (depth >= IMG_PLAN_ACTION) {
        plan->published = img_ancestry_published(hosts, planner->task, plan->spec, error);
        if (!plan->published)
            return FALSE;
    }

    if (!img_target_find_base(planner, error))
        return FALSE;
    check_fleet(planner->inputs->workspace, plan);
    if (!img_problems_accept(plan->problems, error))
        return FALSE;
    if (depth == IMG_PLAN_BASE)
        return TRUE;

    if (!make_recipe(planner, error))
        return FALSE;
    if (plan->published)
        return img_action_choose(hosts, planner->task, plan, depth, error);
    plan->decision =
        (ImgDecision){IMG_ACTION_BUILD, IMG_REASON_NEW_KEY, .refresh = plan->is_rebuilt};
    plan->reason = img_decision_explain(&plan->decision);
    return TRUE;
}

/* Takes @spec. */
static ImgPlan *start_plan(const ImgPlanInputs *inputs, ImgSpec *spec)
{
    ImgPlan *plan = g_atomic_rc_box_new0(ImgPlan);
    plan->spec = spec;
    plan->problems = img_problems_copy(spec->problems);
    plan->run = inputs->run;
    plan->is_chosen = img_inputs_choose(inputs, spec);
    return plan;
}

static void refuse(ImgPlan *plan)
{
    plan->decision.action = IMG_ACTION_REFUSE;
    img_text_assign(&plan->reason, plan->error->message);
}

/* Takes @spec. */
static ImgPlan *plan_leaf(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          ImgSpec *spec, const ImgLockEntry *entry, ImgPlanDepth depth)
{
    ImgPlan *plan = start_plan(inputs, spec);
    plan->run.is_member = spec->platforms->len > 1;
    plan->run.platform = spec->platform;
    plan->renews_parts = inputs->rebuild;
    plan->is_rebuilt =
        inputs->rebuild && plan->is_chosen && !img_list_has(inputs->implied, spec->name);
    if (!work_out(&(ImgPlanner){hosts, task, inputs, plan, entry, depth}, &plan->error))
        refuse(plan);
    return plan;
}

static ImgPlan *plan_whole(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *name, ImgPlanDepth depth)
{
    ImgSpec *spec = img_spec_new(inputs->workspace, name);
    if (spec->platforms->len == 1)
        return plan_leaf(hosts, task, inputs, spec, img_inputs_locked(inputs, spec), depth);

    ImgPlan *plan = start_plan(inputs, spec);
    plan->members = img_array_new(img_plan_free);
    img_foreach (const ImgPlatform *, platform, spec->platforms) {
        ImgSpec *member = img_spec_new_on(inputs->workspace, name, platform);
        g_ptr_array_add(plan->members, plan_leaf(hosts, task, inputs, member,
                                                 img_inputs_locked(inputs, member), depth));
    }
    if (!img_index_plan(hosts, task, plan, depth, &plan->error))
        refuse(plan);
    return plan;
}

ImgPlan *img_plan_new(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs, const char *name,
                      ImgPlanDepth depth)
{
    ImgPlan *plan = plan_whole(hosts, task, inputs, name, depth);
    if (depth == IMG_PLAN_CONFIRMED || inputs->with_source)
        img_source_set(hosts, inputs, plan);
    return plan;
}

ImgPlan *img_plan_new_with(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *id, const ImgLockEntry *entry, ImgPlanDepth depth)
{
    return plan_leaf(hosts, task, inputs, img_spec_new_by_id(inputs->workspace, id), entry, depth);
}

/* Takes @spec. */
static ImgPlan *plan_checks(ImgHosts *hosts, const ImgPlanInputs *inputs, ImgSpec *spec)
{
    ImgPlan *plan = start_plan(inputs, spec);
    plan->decision = img_decision_for(IMG_REASON_CHECKS_CHANGED, NULL);
    if (!img_spec_accept(spec, &plan->error))
        return plan;
    plan->run.needs_gpu = img_spec_needs_gpu(spec);
    img_checks_hash(hosts->checks_hasher, spec, &plan->run, &plan->error);
    return plan;
}

ImgPlan *img_plan_of_published(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                               const char *name)
{
    ImgPlan *plan = plan_checks(hosts, inputs, img_spec_new(inputs->workspace, name));
    if (!plan->error && plan->spec->platforms->len > 1) {
        plan->members = img_array_new(img_plan_free);
        img_foreach (const ImgPlatform *, platform, plan->spec->platforms) {
            ImgPlan *member =
                plan_checks(hosts, inputs, img_spec_new_on(inputs->workspace, name, platform));
            member->run.is_member = TRUE;
            g_ptr_array_add(plan->members, member);
        }
        img_index_join_runs(plan);
    }
    /* A name that the workspace cannot read has no checks, but may have builds. */
    g_clear_error(&plan->error);
    plan->published = img_ancestry_published(hosts, task, plan->spec, &plan->error);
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

const ImgPlan *img_plan_chosen(const ImgPlanInputs *inputs, const ImgPlan *plan, GError **error)
{
    g_autoptr(GPtrArray) leaves = img_plan_leaves(plan);
    img_foreach (const ImgPlan *, leaf, leaves) {
        if (leaf->is_chosen)
            return leaf;
    }
    g_autoptr(ImgList) platforms = img_list_new();
    img_foreach (const ImgPlatform *, platform, inputs->platforms)
        g_ptr_array_add(platforms, img_platform_format(platform));
    g_autofree char *wanted = img_list_join(platforms, " or ");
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

static void plan_clear(gpointer data)
{
    ImgPlan *plan = data;
    img_plan_free(plan->target.parent_plan);
    img_spec_free(plan->spec);
    img_array_free(plan->problems);
    img_lock_entry_free(plan->target.pins);
    img_recipe_free(plan->target.recipe);
    img_pin_unref(plan->target.parent);
    img_array_free(plan->members);
    img_published_free(plan->published);
    g_clear_error(&plan->error);
    g_free(plan->reason);
}

void img_plan_free(ImgPlan *plan)
{
    if (plan)
        g_atomic_rc_box_release_full(plan, plan_clear);
}

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlanInputs *inputs;
    const ImgList *names;
    ImgPlanDepth depth;
    ImgPlanFunc take;
    void *data;
} Batch;

static void plan_one(gsize index, void *data)
{
    const Batch *batch = data;
    ImgPlan *plan = img_plan_new(batch->hosts, batch->task, batch->inputs,
                                 batch->names->pdata[index], batch->depth);
    batch->take(plan, index, batch->data);
}

void img_plan_each(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                   const ImgList *names, ImgPlanDepth depth, ImgPlanFunc take, void *data)
{
    guint connections = depth >= IMG_PLAN_ACTION ? img_hosts_connections(hosts) : 0;
    img_parallel(names->len, connections > 0 ? connections : THREADS, plan_one,
                 &(Batch){hosts, task, inputs, names, depth, take, data});
}

static void keep_plan(ImgPlan *plan, gsize index, void *plans)
{
    ((GPtrArray *)plans)->pdata[index] = plan;
}

GPtrArray *img_plan_many(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                         const ImgList *names, ImgPlanDepth depth)
{
    GPtrArray *plans = img_array_new(img_plan_free);
    g_ptr_array_set_size(plans, (gint)names->len);
    img_plan_each(hosts, task, inputs, names, depth, keep_plan, plans);
    return plans;
}

void img_plan_warn(ImgTask *task, const char *name, const GPtrArray *problems)
{
    img_foreach (const ImgProblem *, problem, problems) {
        if (problem->severity == IMG_PROBLEM_WARNING)
            img_task_say(task, IMG_EVENT_NOTE, "warning: %s: %s", name, problem->message);
    }
}
