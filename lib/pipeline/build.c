#include "pipeline/build.h"

#include "config/inputs.h"
#include "files/git.h"
#include "pipeline/announce.h"
#include "pipeline/produce.h"
#include "pipeline/warnings.h"
#include "spec/lineage.h"

enum { IDLE_THREADS = 32, THREADS_PER_JOB = 3, DEFAULT_THREADS = 6 };

typedef struct {
    ImgSession *session;
    ImgTask *task;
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
        img_execute_plan(batch->session, batch->task, batch->report->plans->pdata[index],
                         batch->options, batch->shared);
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

static gboolean is_wanted(const ImgSession *session, const ImgPlan *plan)
{
    if (img_list_has(session->implied, plan->spec->name) &&
        plan->decision.action == IMG_ACTION_NONE)
        return FALSE;
    return plan->error || img_plan_chosen(session, plan, NULL);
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
    img_announce(batch->session, batch->task, batch->report->plans->pdata[index]);
}

/* Children wait long for their turn, so they are announced at once too. One whose parent is to be
 * built needs no word of its own: it is promoted only if that is. */
static void announce(Batch batch, const ImgList *later)
{
    ImgSession *session = batch.session;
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
    g_autoptr(ImgList) covered = img_lineage_with_descendants(session->workspace->catalog, rebuilt);
    img_list_each (later, name) {
        if (!img_list_has(covered, name))
            img_list_add(waiting, name);
    }
    g_autoptr(GPtrArray) plans =
        img_plan_many(session, batch.task, waiting, session->lock, IMG_PLAN_RECIPE);
    batch.report = &(ImgBuildReport){.plans = plans};
    img_parallel(plans->len, IDLE_THREADS, announce_one, &batch);
}

/* @later holds the names of the generations to come, if this is the first; else it is NULL. */
static void build_generation(ImgSession *session, ImgTask *task, const ImgList *names,
                             const ImgList *later, const ImgBuildOptions *options,
                             const ImgBuildReport *whole)
{
    ImgBuildReport report = {img_plan_many(session, task, names, session->lock,
                                           options->push ? IMG_PLAN_CONFIRMED : IMG_PLAN_RECIPE),
                             g_ptr_array_new()};
    for (guint i = report.plans->len; i-- > 0;) {
        if (!is_wanted(session, report.plans->pdata[i]))
            g_ptr_array_remove_index(report.plans, i);
    }
    g_ptr_array_set_size(report.results, (gint)report.plans->len);
    g_autoptr(ImgWarnings) warnings = img_warnings_new();
    img_foreach (const ImgPlan *, plan, report.plans)
        img_warnings_add(warnings, plan->spec->name, plan->problems);
    img_warnings_say(warnings, task);

    g_autoptr(ImgMap) shared = img_produce_find_shared(report.plans);
    Batch batch = {session, task, options, shared, &report, NULL};
    if (options->push && !options->no_promote && !session->options.at_revision)
        announce(batch, later);
    run_all(batch, FALSE, IDLE_THREADS);
    /* More threads than builds, so that some check and push while others build. */
    guint jobs = session->options.jobs;
    run_all(batch, TRUE, jobs > 0 ? THREADS_PER_JOB * jobs : DEFAULT_THREADS);

    img_foreach (ImgBuildResult *, result, report.results)
        img_map_put(session->built, result->plan->spec->name, result);
    g_ptr_array_extend_and_steal(whole->plans, report.plans);
    g_ptr_array_extend_and_steal(whole->results, report.results);
}

ImgBuildReport *img_build_all(ImgSession *session, ImgTask *task, const ImgList *names,
                              const ImgBuildOptions *options)
{
    warn_of_empty_submodules(session->workspace, task);
    const ImgCatalog *catalog = session->workspace->catalog;
    session->implied = img_lineage_implied(catalog, names);
    session->needed =
        session->implied->len > 0 ? img_spec_ancestor_ids(session->workspace, names) : NULL;
    session->built = img_map_new_of(NULL);

    g_autoptr(ImgList) all = img_list_copy(session->implied);
    img_list_extend(all, names);
    g_autoptr(GPtrArray) generations = img_lineage_generations(catalog, all);
    ImgBuildReport *report = report_new();
    g_autoptr(ImgList) later = img_list_new();
    img_foreach (const ImgList *, generation, generations)
        img_list_extend(later, generation_index > 0 ? generation : NULL);
    img_foreach (const ImgList *, generation, generations)
        build_generation(session, task, generation, generation_index == 0 ? later : NULL, options,
                         report);

    g_clear_pointer(&session->implied, img_array_free);
    g_clear_pointer(&session->needed, img_array_free);
    g_clear_pointer(&session->built, img_map_free);
    return report;
}

void img_build_report_free(ImgBuildReport *report)
{
    img_array_free(report->results);
    img_array_free(report->plans);
    g_free(report);
}
