#include "verify/runner.h"

#include "core/text.h"
#include "verify/compare.h"
#include "verify/variables.h"

enum { NONCE_LIMIT = 60000 };

static void run_free(ImgCheckRun *run)
{
    g_clear_pointer(&run->report, img_report_free);
    g_free(run);
}

ImgRunner img_runner_start(ImgTask *task, const ImgVerify *verify)
{
    guint32 nonce = g_random_int_range(1, NONCE_LIMIT);
    ImgMap *variables = img_variables_make(verify->workspace, verify->spec, verify->image, nonce);
    img_variables_add_locked(variables, verify->recipe);
    img_variables_add_baseline(variables, verify->baseline);
    return (ImgRunner){verify, task, nonce, .variables = variables,
                       .runs = img_array_new(run_free)};
}

void img_runner_clear(ImgRunner *runner)
{
    g_ptr_array_unref(runner->runs);
    g_bytes_unref(runner->probe);
    img_array_free(runner->checks);
    img_map_free(runner->variables);
    g_free(runner->unsuited);
}

ImgCheckRun *img_runner_add(ImgRunner *runner, const ImgCheck *check)
{
    ImgCheckRun *run = img_new(ImgCheckRun, .check = check);
    g_ptr_array_add(runner->runs, run);
    return run;
}

ImgCheckRun *img_runner_find(const ImgRunner *runner, const char *id)
{
    img_foreach (ImgCheckRun *, run, runner->runs) {
        if (img_text_is(run->check->id, id))
            return run;
    }
    return NULL;
}

const char *img_runner_fact(const ImgRunner *runner, const char *name)
{
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        const char *value = run->report ? img_map_get(run->report->facts, name) : NULL;
        if (value && !run->check->own)
            return value;
    }
    return NULL;
}

GPtrArray *img_runner_needs(const ImgRunner *runner)
{
    GPtrArray *needs = img_needs_new();
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        img_foreach (const ImgNeed *, need, run->report ? run->report->needs : NULL)
            img_needs_add(needs, need->kind, need->what, need->value);
    }
    return needs;
}

const char *img_runner_waiver(const ImgRunner *runner, const char *id)
{
    return img_map_get(runner->verify->spec->entry->waive, id);
}

static ImgCheckStatus status_of(const ImgRunner *runner, const ImgCheckRun *run)
{
    return img_report_status(run->report, img_runner_waiver(runner, run->check->id));
}

gboolean img_runner_shows(const ImgCheckRun *run)
{
    return run->report && *run->check->id != '@';
}

gboolean img_runner_run_failed(const ImgRunner *runner, const ImgCheckRun *run)
{
    return img_runner_shows(run) && status_of(runner, run) == IMG_CHECK_FAILED;
}

gboolean img_runner_has_failed(const ImgRunner *runner)
{
    img_foreach (const ImgCheckRun *, run, runner->runs) {
        if (img_runner_run_failed(runner, run))
            return TRUE;
    }
    return FALSE;
}

void img_runner_say(const ImgRunner *runner, const ImgCheckRun *run)
{
    if (img_runner_shows(run) && !runner->verify->is_baseline)
        img_task_say(runner->task, IMG_EVENT_STEP, "%s: %s", run->check->id,
                     img_check_status_name(status_of(runner, run)));
}

void img_runner_skip(ImgCheckRun *run, const char *reason)
{
    g_clear_pointer(&run->report, img_report_free);
    run->report = img_report_new();
    run->report->skipped = g_strdup(reason);
}

void img_runner_skip_the_rest(const ImgRunner *runner, const char *reason)
{
    img_foreach (ImgCheckRun *, run, runner->runs) {
        if (!run->report)
            img_runner_skip(run, reason);
    }
}

static void batch_free(ImgBatch *batch)
{
    g_ptr_array_unref(batch->runs);
    g_free(batch);
}

GPtrArray *img_runner_batches(const ImgRunner *runner, gboolean on_gpu)
{
    GPtrArray *batches = img_array_new(batch_free), *shared = NULL;
    img_foreach (ImgCheckRun *, run, runner->runs) {
        if (run->report || run->check->gpu != on_gpu)
            continue;
        gboolean is_alone = img_batch_is_for_one(run->check);
        GPtrArray *runs = is_alone ? NULL : shared;
        if (!runs) {
            runs = g_ptr_array_new();
            g_ptr_array_add(batches, img_new(ImgBatch, runner->verify, runner->probe,
                                             runner->variables, runner->gpu, runs));
        }
        shared = is_alone ? shared : runs;
        g_ptr_array_add(runs, run);
    }
    return batches;
}

typedef struct {
    const ImgRunner *runner;
    const GPtrArray *batches;
} Work;

static gboolean run_batch(gsize index, void *data, GError **error)
{
    const ImgRunner *runner = ((Work *)data)->runner;
    const ImgBatch *batch = ((Work *)data)->batches->pdata[index];
    if (!img_gate_enter(runner->verify->containers, runner->task, error))
        return FALSE;
    gboolean ran = img_batch_run(runner->task, batch, error);
    /* A container can lose its GPU when the host's services reload; a fresh one has it again. */
    if (!ran && batch->gpu && img_error_is(*error, IMG_ERROR_UNAVAILABLE)) {
        g_clear_error(error);
        ran = img_batch_run(runner->task, batch, error);
    }
    img_gate_leave(runner->verify->containers);
    img_foreach (const ImgCheckRun *, run, ran ? batch->runs : NULL) {
        if (!img_compare_is_start(run->check->id))
            img_runner_say(runner, run);
    }
    return ran;
}

static int longest_first(gconstpointer a, gconstpointer b)
{
    gint64 one = img_batch_seconds(*(ImgBatch *const *)a),
           other = img_batch_seconds(*(ImgBatch *const *)b);
    return (one < other) - (one > other);
}

gboolean img_runner_run(const ImgRunner *runner, GPtrArray *batches, GError **error)
{
    g_ptr_array_sort(batches, longest_first);
    return img_parallel_try(batches->len, runner->gpu ? 1 : batches->len, run_batch,
                            &(Work){runner, batches}, error);
}
