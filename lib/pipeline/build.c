#include "pipeline/build.h"

#include "config/inputs.h"
#include "files/git.h"
#include "pipeline/announce.h"
#include "pipeline/produce.h"
#include "pipeline/walk.h"
#include "pipeline/warnings.h"
#include "spec/lineage.h"

enum { IDLE_THREADS = 32, THREADS_PER_JOB = 3, DEFAULT_THREADS = 6 };

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlanInputs *inputs;
    const ImgBuildOptions *options;
    const ImgMap *shared;
    const ImgBuildReport *report;
    GArray *chosen; /* Of gsize: the indices of the plans to carry out. */
} Batch;

static void run_one(gsize turn, void *data)
{
    const Batch *batch = data;
    gsize index = g_array_index(batch->chosen, gsize, turn);
    batch->report->results->pdata[index] =
        img_execute_plan(batch->hosts, batch->task, batch->inputs,
                         batch->report->plans->pdata[index], batch->options, batch->shared);
}

/* Carries out the plans that have work for an engine, or else the others. */
static void run_all(Batch batch, gboolean with_work, guint threads)
{
    g_autoptr(GArray) chosen = batch.chosen = g_array_new(FALSE, FALSE, sizeof(gsize));
    img_foreach (const ImgPlan *, plan, batch.report->plans) {
        gboolean has_work =
            plan->decision.action == IMG_ACTION_BUILD || plan->decision.action == IMG_ACTION_TEST;
        if (has_work == with_work)
            g_array_append_val(chosen, plan_index);
    }
    img_parallel(chosen->len, threads, run_one, &batch);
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

static ImgBuildReport *report_new(void)
{
    ImgBuildReport *report = g_new(ImgBuildReport, 1);
    *report = (ImgBuildReport){img_array_new(img_plan_free), img_array_new(img_build_result_free)};
    return report;
}

static void announce_one(gsize index, void *data)
{
    const Batch *batch = data;
    img_announce(batch->hosts, batch->task, batch->report->plans->pdata[index]);
}

/* Children wait long for their turn, so they are announced at once too. One whose parent is to be
 * built needs no word of its own: it is promoted only if that is. */
static void announce(Batch batch, const ImgList *later)
{
    ImgHosts *hosts = batch.hosts;
    img_parallel(batch.report->plans->len, IDLE_THREADS, announce_one, &batch);
    g_autoptr(ImgList) rebuilt = img_list_new(), waiting = img_list_new();
    gboolean has_work = FALSE;
    img_foreach (const ImgPlan *, plan, batch.report->plans) {
        has_work |=
            plan->decision.action == IMG_ACTION_BUILD || plan->decision.action == IMG_ACTION_TEST;
        if (plan->decision.action <= IMG_ACTION_BUILD)
            img_list_add(rebuilt, plan->spec->name);
    }
    if (!has_work || img_count(later) == 0)
        return;
    g_autoptr(ImgList) covered = img_lineage_with_descendants(hosts->workspace->catalog, rebuilt);
    img_list_each (later, name) {
        if (!img_list_has(covered, name))
            img_list_add(waiting, name);
    }
    g_autoptr(GPtrArray) plans =
        img_plan_many(hosts, batch.task, batch.inputs, waiting, IMG_PLAN_RECIPE);
    batch.report = &(ImgBuildReport){.plans = plans};
    img_parallel(plans->len, IDLE_THREADS, announce_one, &batch);
}

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgBuildOptions *options;
    ImgList *later; /* The names of the generations to come, until those are announced. */
    const ImgBuildReport *report;
} Walk;

static void build_generation(const ImgPlanInputs *inputs, const ImgList *names,
                             const ImgHandover *handover, void *data)
{
    Walk *walk = data;
    const ImgBuildOptions *options = walk->options;
    ImgBuildReport report = {img_plan_many(walk->hosts, walk->task, inputs, names,
                                           options->push ? IMG_PLAN_CONFIRMED : IMG_PLAN_RECIPE),
                             g_ptr_array_new()};
    for (guint i = report.plans->len; i-- > 0;) {
        if (!is_wanted(inputs, report.plans->pdata[i]))
            g_ptr_array_remove_index(report.plans, i);
    }
    g_ptr_array_set_size(report.results, (gint)report.plans->len);
    g_autoptr(ImgWarnings) warnings = img_warnings_new();
    img_foreach (const ImgPlan *, plan, report.plans)
        img_warnings_add(warnings, plan->spec->name, plan->problems);
    img_warnings_say(warnings, walk->task);

    g_autoptr(ImgMap) shared = img_produce_find_shared(report.plans);
    Batch batch = {walk->hosts, walk->task, inputs, options, shared, &report, NULL};
    g_autoptr(ImgList) later = img_list_new();
    img_list_each (walk->later, name)
        img_list_add(later, img_list_has(names, name) ? NULL : name);
    walk->later = NULL;
    if (options->push && !options->no_promote && !inputs->run.at_revision)
        announce(batch, later);
    run_all(batch, FALSE, IDLE_THREADS);
    /* More threads than builds, so that some check and push while others build. */
    guint jobs = walk->hosts->options.jobs;
    run_all(batch, TRUE, jobs > 0 ? THREADS_PER_JOB * jobs : DEFAULT_THREADS);

    img_foreach (ImgBuildResult *, result, report.results)
        img_map_put(handover->parents, result->plan->spec->name, result);
    g_ptr_array_extend_and_steal(walk->report->plans, report.plans);
    g_ptr_array_extend_and_steal(walk->report->results, report.results);
}

ImgBuildReport *img_build_all(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                              const ImgList *names, const ImgBuildOptions *options)
{
    warn_of_empty_submodules(inputs->workspace, task);
    g_autoptr(ImgList) implied = img_lineage_implied(inputs->workspace->catalog, names);
    g_autoptr(ImgList) needed =
        implied->len > 0 ? img_spec_ancestor_ids(inputs->workspace, names) : NULL;
    ImgPlanInputs with_parents = *inputs;
    with_parents.implied = implied;
    with_parents.needed = needed;

    g_autoptr(ImgList) all = img_list_copy(implied);
    img_list_extend(all, names);
    ImgBuildReport *report = report_new();
    img_walk(&with_parents, all, build_generation, &(Walk){hosts, task, options, all, report});
    return report;
}

void img_build_report_free(ImgBuildReport *report)
{
    img_array_free(report->results);
    img_array_free(report->plans);
    g_free(report);
}
