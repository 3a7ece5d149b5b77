#include "pipeline/build.h"

#include "config/inputs.h"
#include "core/text.h"
#include "files/git.h"
#include "make/prepare.h"
#include "plan/order.h"
#include "plan/parent.h"
#include "plan/walk.h"
#include "plan/warnings.h"
#include "publish/announce.h"
#include "spec/lineage.h"

enum { IDLE_THREADS = 32, THREADS_PER_JOB = 3, DEFAULT_THREADS = 6 };

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgBuildOptions *options;
    const ImgList *all; /* The names of all generations, until they are announced. */
    GPtrArray *results; /* Of ImgBuildResult. */
} Walk;

/* One generation. */
typedef struct {
    const Walk *walk;
    const ImgPlanInputs *inputs;
    const GPtrArray *plans;
    const ImgMap *shared;
    gpointer *results;  /* A place for each plan. */
    gboolean with_work; /* Only the plans that have work for an engine, or else only the others. */
} Batch;

static gboolean has_work(const ImgPlan *plan)
{
    return plan->decision.action == IMG_ACTION_BUILD || plan->decision.action == IMG_ACTION_TEST;
}

static void run_one(gsize index, void *data)
{
    const Batch *batch = data;
    const Walk *walk = batch->walk;
    ImgPlan *plan = batch->plans->pdata[index];
    if (has_work(plan) == batch->with_work)
        batch->results[index] =
            img_execute(walk->hosts, walk->task, batch->inputs, plan, walk->options, batch->shared);
}

static void warn_of_empty_submodules(const ImgWorkspace *workspace, ImgTask *task)
{
    if (!workspace->home || workspace->gaps)
        return;
    g_autoptr(ImgList) paths = img_workspace_all_paths(workspace);
    g_autoptr(ImgList) submodules = img_git_submodules(workspace->home, paths);
    img_list_each (submodules, place) {
        g_autofree char *pointer = g_build_filename(place, ".git", NULL);
        if (!g_file_test(pointer, G_FILE_TEST_EXISTS))
            img_task_say(task, IMG_EVENT_NOTE,
                         "warning: the submodule %s is not checked out, so images are built "
                         "without its files; run 'git submodule update --init --recursive'",
                         place);
    }
}

static gboolean is_wanted(const ImgPlanInputs *inputs, const ImgPlan *plan)
{
    if (img_list_has(inputs->implied, plan->spec->name) && plan->decision.action == IMG_ACTION_NONE)
        return FALSE;
    return plan->error || img_plan_chosen(inputs, plan, NULL);
}

static void announce_one(gsize index, void *data)
{
    const Batch *batch = data;
    img_announce(batch->walk->hosts, batch->walk->task, batch->plans->pdata[index]);
}

/* Children wait long for their turn, so they are announced with the @first generation. One whose
 * parent is to be built needs no word of its own: it is promoted only if that is. */
static void announce(Batch batch, const ImgList *first)
{
    const Walk *walk = batch.walk;
    img_parallel(batch.plans->len, IDLE_THREADS, announce_one, &batch);
    g_autoptr(ImgList) rebuilt = img_list_new(), waiting = img_list_new();
    gboolean takes_long = FALSE;
    img_foreach (const ImgPlan *, plan, batch.plans) {
        takes_long |= has_work(plan);
        if (plan->decision.action <= IMG_ACTION_BUILD)
            img_list_add(rebuilt, plan->spec->name);
    }
    if (!takes_long || img_count(walk->all) <= first->len)
        return;
    g_autoptr(ImgList) covered =
        img_lineage_with_descendants(batch.inputs->workspace->catalog, rebuilt);
    img_list_each (walk->all, name) {
        if (!img_list_has(first, name) && !img_list_has(covered, name))
            img_list_add(waiting, name);
    }
    g_autoptr(GPtrArray) plans =
        img_plan_many(walk->hosts, walk->task, batch.inputs, waiting, IMG_PLAN_RECIPE);
    batch.plans = plans;
    img_parallel(plans->len, IDLE_THREADS, announce_one, &batch);
}

/* The image of @result as this run has left it on the platform of @target. */
static ImgParent *make_parent(const ImgBuildResult *result, const ImgTarget *target,
                              const ImgRecord *own)
{
    const ImgPromotion *promotion = result->promotion;
    ImgParent *parent = img_parent_of_plan(result->plan, target->spec->platform);
    parent->is_outranked = promotion->is_outranked;
    if (promotion->error && !parent->error)
        g_set_error(&parent->error, IMG_ERROR, promotion->error->code, "%s",
                    img_error_status(promotion->error) == IMG_STATUS_FAILED ? "failed"
                                                                            : "was stopped");
    if (promotion->error || (!promotion->is_held && !own))
        return parent;
    const ImgArtifact *artifact = promotion->is_held ? promotion->artifact : own->artifact;
    img_text_assign(&parent->digest, artifact ? artifact->digest : NULL);
    parent->is_held = promotion->is_held;
    parent->is_unproven = !promotion->is_held && !own->has_passed;
    if (parent->is_unproven && artifact && parent->target->published)
        parent->build = g_strdup(artifact->build);
    return parent;
}

static void build_generation(const ImgPlanInputs *inputs, const ImgList *names,
                             const ImgHandover *handover, void *data)
{
    Walk *walk = data;
    const ImgBuildOptions *options = walk->options;
    g_autoptr(GPtrArray) plans =
        img_plan_many(walk->hosts, walk->task, inputs, names,
                      options->push ? IMG_PLAN_CONFIRMED : IMG_PLAN_RECIPE);
    for (guint i = plans->len; i-- > 0;) {
        if (!is_wanted(inputs, plans->pdata[i]))
            g_ptr_array_remove_index(plans, i);
    }
    g_ptr_array_set_free_func(plans, NULL); /* The results take them. */
    g_autoptr(ImgWarnings) warnings = img_warnings_new();
    img_foreach (const ImgPlan *, plan, plans)
        img_warnings_add(warnings, plan->spec->name, plan->problems);
    img_warnings_say(warnings, walk->task);

    g_autoptr(ImgMap) shared = img_prepare_find_shared(plans);
    g_autofree gpointer *results = g_new0(gpointer, plans->len);
    Batch batch = {walk, inputs, plans, shared, results, FALSE};
    if (options->push && !options->no_promote && !inputs->run.at_revision)
        announce(batch, names);
    walk->all = NULL;
    img_parallel(plans->len, IDLE_THREADS, run_one, &batch);
    /* More threads than builds, so that some check and push while others build. */
    guint jobs = walk->hosts->options.jobs;
    batch.with_work = TRUE;
    img_parallel(plans->len, jobs > 0 ? THREADS_PER_JOB * jobs : DEFAULT_THREADS, run_one, &batch);

    img_foreach (const ImgPlan *, plan, plans) {
        ImgBuildResult *result = results[plan_index];
        g_ptr_array_add(walk->results, result);
        img_foreach (const ImgTarget *, target, plan->targets)
            img_map_put(handover->parents, target->spec->id,
                        make_parent(result, target, result->records->pdata[target_index]));
    }
}

GPtrArray *img_build_all(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                         const ImgList *names, const ImgBuildOptions *options)
{
    warn_of_empty_submodules(inputs->workspace, task);
    g_autoptr(ImgList) implied = img_order_implied(inputs->workspace, names);
    g_autoptr(ImgList) needed =
        implied->len > 0 ? img_order_needed_ids(inputs->workspace, names) : NULL;
    ImgPlanInputs with_parents = *inputs;
    with_parents.implied = implied;
    with_parents.needed = needed;

    g_autoptr(ImgList) all = img_list_copy(implied);
    img_list_extend(all, names);
    GPtrArray *results = img_array_new(img_build_result_free);
    img_walk(&with_parents, all, build_generation, &(Walk){hosts, task, options, all, results});
    return results;
}
