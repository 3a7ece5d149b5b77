#include "plan/plan.h"

#include "config/inputs.h"
#include "core/text.h"
#include "plan/conclude.h"
#include "plan/decide.h"
#include "plan/order.h"
#include "plan/parent.h"
#include "plan/pins.h"
#include "plan/source.h"
#include "published/ancestry.h"
#include "recipe/donors.h"
#include "spec/compat.h"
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
    return img_text_has("NVIDIA_(DISABLE_REQUIRE|REQUIRE_CUDA)", text);
}

static void add_fleet_problems(const ImgTarget *target, const GPtrArray *findings,
                               ImgSeverity severity)
{
    img_foreach (const ImgFinding *, finding, findings)
        img_target_add_problem(
            target, severity, "fleet",
            "%s, in the NVIDIA_REQUIRE_CUDA of %s (rule fleet): %s; `waive: {fleet: "
            "<reason>}` builds it regardless",
            finding->found, target->pins->base->ref, finding->fix);
}

/* For the planner: adds to the problems of a @target that has its pins. */
static void check_fleet(const ImgWorkspace *workspace, const ImgTarget *target)
{
    const ImgPin *base = target->pins->base;
    const ImgEntry *entry = target->spec->entry;
    if (target->spec->fleet->len == 0)
        return;
    img_compat_check_cudnn(target->spec, workspace, base->cudnn, target->problems);
    if (img_map_get(entry->waive, IMG_FLEET_CHECK) || sets_own_requirement(workspace, entry))
        return;

    g_autoptr(ImgMap) variables = img_map_new();
    img_map_set(variables, "NVIDIA_REQUIRE_CUDA", base->requirement);
    img_map_set(variables, "NVIDIA_DISABLE_REQUIRE", base->disables_require);
    img_map_update(variables, entry->env);
    g_autoptr(ImgReport) report = img_report_new();
    img_fleet_check(workspace, target->spec, variables, report);
    add_fleet_problems(target, report->failures, IMG_PROBLEM_ERROR);
    add_fleet_problems(target, report->warnings, IMG_PROBLEM_WARNING);
}

/* An image that the planner's target needs. */
typedef struct {
    const ImgPlanner *planner;
    const ImgSpec *spec;
} Needed;

static ImgPlan *plan_needed(const Needed *needed, ImgTask *task, ImgPlanDepth depth)
{
    return img_plan(needed->planner->hosts, task, needed->planner->inputs, needed->spec->name,
                    depth);
}

static gpointer confirm_needed(ImgTask *task, void *needed, G_GNUC_UNUSED GError **error)
{
    return plan_needed(needed, task, IMG_PLAN_CONFIRMED);
}

/* A parent or a donor that the walk has not handed over is planned here. Packages are solved on the
 * parent as it would be built, unless its own lock is stale. */
static ImgParent *find_needed(const ImgPlanner *planner, const ImgSpec *spec, GError **error)
{
    const ImgParent *handed = img_map_find(planner->inputs->parents, spec->id);
    if (handed)
        return img_parent_ref(handed);

    Needed needed = {planner, spec};
    if (planner->depth >= IMG_PLAN_ACTION) {
        g_autofree char *key = g_strconcat("parent ", spec->name, NULL);
        const ImgPlan *plan = img_once(planner->hosts->once, key, planner->task, confirm_needed,
                                       &needed, (GDestroyNotify)img_plan_free, error);
        return plan ? img_parent_of_plan(plan, spec->platform) : NULL;
    }

    gboolean solves = planner->depth == IMG_PLAN_UNSOLVED;
    g_autoptr(ImgPlan) plan =
        plan_needed(&needed, planner->task, solves ? IMG_PLAN_RECIPE : planner->depth);
    if (plan->error && solves) {
        img_plan_free(plan);
        plan = plan_needed(&needed, planner->task, IMG_PLAN_UNSOLVED);
    }
    return img_parent_of_plan(plan, spec->platform);
}

static gboolean add_donor(const ImgPlanner *planner, const char *name, GError **error)
{
    const ImgWorkspace *workspace = planner->inputs->workspace;
    const ImgTarget *target = planner->target;
    if (!img_catalog_has(workspace->catalog, name))
        return img_fail(error, IMG_ERROR_INVALID,
                        "copy: '%s' is not in the catalog, whose nearest name is '%s'", name,
                        img_text_or(img_list_nearest(workspace->catalog->names, name), ""));
    g_autoptr(ImgSpec) spec = img_spec_new_on(workspace, name, target->spec->platform);
    if (spec->platform != target->spec->platform)
        return img_fail(error, IMG_ERROR_INVALID, IMG_AS_DONOR ", %s, is not made for %s", name,
                        target->spec->platform_name);
    ImgParent *donor = find_needed(planner, spec, error);
    if (!donor)
        return FALSE;
    img_map_put(target->donors, name, donor);
    ImgPin *pin = img_parent_pin(donor, IMG_AS_DONOR, planner->task, error);
    if (pin)
        img_map_put(target->donor_pins, name, pin);
    return pin != NULL;
}

static gboolean find_parent_and_donors(const ImgPlanner *planner, GError **error)
{
    const ImgWorkspace *workspace = planner->inputs->workspace;
    ImgTarget *target = planner->target;
    g_autoptr(ImgList) donors = img_donors_list(workspace, target->spec);
    if (donors->len > 0 && !img_order_accept(workspace, target->spec->name, error))
        return FALSE;
    if (target->spec->parent) {
        target->parent = find_needed(planner, target->spec->parent, error);
        if (!target->parent)
            return FALSE;
    }
    img_list_each (donors, name) {
        if (!add_donor(planner, name, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean hash_checks(const ImgHosts *hosts, ImgTarget *target, GError **error)
{
    target->run.needs_gpu = img_spec_needs_gpu(target->spec);
    return img_checks_hash(hosts->checks_hasher, target->spec, &target->run, error);
}

static gboolean work_out(const ImgPlanner *planner, GError **error)
{
    ImgHosts *hosts = planner->hosts;
    ImgTarget *target = planner->target;
    if (!img_task_check(planner->task, error) || !img_spec_accept(target->spec, error))
        return FALSE;
    if (planner->depth >= IMG_PLAN_ACTION) {
        target->published = img_ancestry_find(hosts, planner->task, target->spec, error);
        if (!target->published)
            return FALSE;
    }
    if (!find_parent_and_donors(planner, error) || !img_pins_find_base(planner, error))
        return FALSE;
    check_fleet(planner->inputs->workspace, target);
    if (!img_problems_accept(target->problems, error))
        return FALSE;
    if (planner->depth == IMG_PLAN_BASE)
        return TRUE;

    if (!img_pins_make_recipe(planner, error))
        return FALSE;
    g_strlcpy(target->run.key, target->recipe->key, sizeof target->run.key);
    if (!hash_checks(hosts, target, error))
        return FALSE;
    if (target->published)
        return img_decide_target(hosts, planner->task, target, planner->depth, error);
    target->decision =
        (ImgDecision){IMG_ACTION_BUILD, IMG_REASON_NEW_KEY, .refresh = target->is_rebuilt};
    target->reason = img_decision_explain(&target->decision);
    return TRUE;
}

/* Takes @spec. */
static ImgTarget *start_target(const ImgPlanInputs *inputs, ImgSpec *spec)
{
    ImgTarget *target = img_target_new(spec);
    target->run = inputs->run;
    target->run.in_index = spec->platforms->len > 1;
    target->is_chosen = img_inputs_choose(inputs, spec);
    target->renews_parts = inputs->rebuild;
    target->is_rebuilt =
        inputs->rebuild && target->is_chosen && !img_list_has(inputs->implied, spec->name);
    return target;
}

/* Its targets have their specs and no more. */
static ImgPlan *start_plan(const ImgPlanInputs *inputs, const char *name)
{
    ImgSpec *first = img_spec_new(inputs->workspace, name);
    ImgPlan *plan = img_new(ImgPlan, first, img_array_new(img_target_unref), .run = inputs->run);
    img_foreach (const ImgPlatform *, platform, first->platforms) {
        ImgSpec *spec =
            platform_index == 0 ? first : img_spec_new_on(inputs->workspace, name, platform);
        g_ptr_array_add(plan->targets, start_target(inputs, spec));
    }
    return plan;
}

static void finish_target(const ImgPlanner *planner)
{
    ImgTarget *target = planner->target;
    target->run.platform = target->spec->platform;
    if (work_out(planner, &target->error))
        return;
    target->decision.action = IMG_ACTION_REFUSE;
    img_text_assign(&target->reason, target->error->message);
}

ImgPlan *img_plan(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs, const char *name,
                  ImgPlanDepth depth)
{
    ImgPlan *plan = start_plan(inputs, name);
    img_foreach (ImgTarget *, target, plan->targets)
        finish_target(&(ImgPlanner){hosts, task, inputs, target,
                                    img_inputs_locked(inputs, target->spec), depth});
    img_conclude_plan(hosts, task, plan, depth);
    if (depth == IMG_PLAN_CONFIRMED || inputs->with_source)
        img_source_set(hosts, inputs, plan);
    return plan;
}

ImgTarget *img_plan_target(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *id, const ImgLockEntry *entry, ImgPlanDepth depth)
{
    ImgTarget *target = start_target(inputs, img_spec_new_by_id(inputs->workspace, id));
    finish_target(&(ImgPlanner){hosts, task, inputs, target, entry, depth});
    return target;
}

/* A name that the workspace cannot read has no checks, but may have builds. */
ImgPlan *img_plan_of_published(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                               const char *name)
{
    ImgPlan *plan = start_plan(inputs, name);
    plan->problems = img_problems_copy(plan->spec->problems);
    plan->decision = img_decision_for(IMG_REASON_CHECKS_CHANGED, NULL);
    img_foreach (ImgTarget *, target, plan->targets) {
        if (img_spec_accept(target->spec, NULL))
            hash_checks(hosts, target, NULL);
    }
    const ImgTarget *first = plan->targets->pdata[0];
    if (*first->run.checks)
        img_conclude_run(plan);
    plan->published = img_ancestry_find(hosts, task, plan->spec, &plan->error);
    if (plan->published)
        plan->run.short_stamps = plan->published->destination->short_stamps;
    return plan;
}

void img_plan_free(ImgPlan *plan)
{
    if (!plan)
        return;
    img_array_free(plan->targets);
    img_published_unref(plan->published);
    g_free(plan->reason);
    img_array_free(plan->problems);
    g_clear_error(&plan->error);
    g_free(plan);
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
    ImgPlan *plan = img_plan(batch->hosts, batch->task, batch->inputs, batch->names->pdata[index],
                             batch->depth);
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

GPtrArray *img_plan_all_targets(const GPtrArray *plans)
{
    GPtrArray *targets = g_ptr_array_new();
    img_foreach (const ImgPlan *, plan, plans)
        g_ptr_array_extend(targets, plan->targets, NULL, NULL);
    return targets;
}

const ImgTarget *img_plan_chosen(const ImgPlanInputs *inputs, const ImgPlan *plan, GError **error)
{
    img_foreach (const ImgTarget *, target, plan->targets) {
        if (target->is_chosen)
            return target;
    }
    g_autoptr(ImgList) platforms = img_list_new();
    img_foreach (const ImgPlatform *, platform, inputs->platforms)
        g_ptr_array_add(platforms, img_platform_format(platform));
    g_autofree char *wanted = img_list_join(platforms, " or ");
    return img_fail_null(error, IMG_ERROR_INVALID, "%s is not made for %s; see its `platforms`",
                         plan->spec->name, wanted);
}

ImgMap *img_plan_ingredients(const ImgPlan *plan)
{
    ImgMap *inputs = img_map_new();
    img_foreach (const ImgTarget *, target, plan->targets) {
        img_map_each (target->recipe->inputs, input)
            img_map_put(inputs, input->key,
                        g_strconcat(input->text, img_map_get(inputs, input->key), NULL));
    }
    return inputs;
}
