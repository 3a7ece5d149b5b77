#include "plan/matrix.h"

#include "ledger/claim.h"
#include "spec/machines.h"
#include "spec/platforms.h"

/* Kubernetes allows an id 63 characters, with the stage and the hash. */
enum { STEM_LIMIT = 44, HASH_LENGTH = 8 };

static void job_free(ImgCiJob *job)
{
    g_free(job->id);
    img_array_free(job->after);
    img_array_free(job->secrets);
    img_array_free(job->command);
    g_free(job->script);
    g_free(job);
}

/* Kubernetes does not run a Job whose name it has, so that changes with what is published. */
static char *make_id(const ImgTarget *target, gboolean on_gpu, const char *machine)
{
    g_autofree char *hash = img_canonical_hash(
        HASH_LENGTH, "[%s,%s,%s,?%l,?%s]", target->spec->title, target->run.key, target->run.checks,
        target->published ? target->published->ledger->tags : NULL, machine);
    g_autofree char *stem = g_strdelimit(g_strndup(target->spec->name, STEM_LIMIT), "._", '-');
    return g_strjoin("-", on_gpu ? "test" : "build", stem, hash, NULL);
}

/* Of ImgTarget, borrowed: its parent and its donors. */
static GPtrArray *list_needed(const ImgTarget *target)
{
    GPtrArray *needed = g_ptr_array_new();
    if (target->parent)
        g_ptr_array_add(needed, target->parent->target);
    img_map_each (target->donors, donor)
        g_ptr_array_add(needed, ((const ImgParent *)donor->item)->target);
    return needed;
}

static const char *family_of(const ImgTarget *target)
{
    g_autoptr(GPtrArray) needed = list_needed(target);
    return needed->len > 0 ? family_of(needed->pdata[0]) : target->spec->name;
}

/* Returns @variables. */
static ImgList *add_secrets(ImgList *variables, const ImgTarget *target)
{
    img_map_each (target->spec->entry->secrets, secret)
        img_list_add_once(variables, ((const ImgSecret *)secret->item)->env);
    g_autoptr(GPtrArray) needed = list_needed(target);
    img_foreach (const ImgTarget *, other, needed)
        add_secrets(variables, other);
    return variables;
}

typedef struct {
    GPtrArray *jobs;
    const ImgMatrixOptions *options;
    ImgMap *builds; /* The id of each target -> its first ImgCiJob. */
} Matrix;

/* Whether its tests run nothing but the GPU checks, and its build none of those. */
static gboolean is_split(const Matrix *matrix, const ImgTarget *target)
{
    g_autoptr(GPtrArray) gating = img_machines_gating(target->spec);
    return matrix->options->gpu != IMG_GPU_OFF &&
           (matrix->options->gpu_pod || (target->run.needs_gpu && gating->len > 0));
}

/* @machine may be NULL. */
static ImgCiJob *add_job(const Matrix *matrix, const ImgTarget *target, gboolean on_gpu,
                         const ImgMachine *machine)
{
    const ImgMatrixOptions *options = matrix->options;
    const char *machine_name = machine ? machine->name : NULL;
    ImgList *command = img_list_of("imgctl", "build", "--push");
    if (options->workdir)
        img_list_addf(command, "--directory=%s", options->workdir);
    if (options->gpu != IMG_GPU_OFF)
        img_list_add(command, on_gpu ? "--gpu=required" : "--gpu=auto");
    if (on_gpu)
        img_list_add(command, "--no-build");
    else if (is_split(matrix, target))
        img_list_add(command, "--candidate");
    if (options->gpu_pod && is_split(matrix, target))
        img_list_addf(command, "--gpu-pod=%s", options->gpu_pod);
    if (machine)
        img_list_addf(command, "--machine=%s", machine_name);
    if (target->run.in_index)
        img_list_addf(command, "--platform=%s", target->spec->platform_name);
    img_list_add(command, target->spec->name);
    gboolean is_chosen =
        target->run.in_index ||
        (!target->spec->names_platform && target->spec->platform != img_platforms_find("amd64"));

    gboolean is_on_gpu =
        on_gpu && !options->gpu_pod && (!machine || machine->test.reach == IMG_REACH_NONE);
    ImgCiJob *job = img_new(ImgCiJob, make_id(target, on_gpu, machine_name), target->spec->name,
                            family_of(target), is_chosen ? target->spec->platform : NULL, on_gpu,
                            is_on_gpu, machine_name, .after = img_list_new(),
                            .secrets = add_secrets(img_list_new(), target), .command = command,
                            .script = img_list_for_shell(command));
    g_ptr_array_add(matrix->jobs, job);
    return job;
}

static void wait_for(ImgCiJob *job, const ImgCiJob *other)
{
    if (other && !job->awaited)
        job->awaited = other->name;
    img_list_add_once(job->after, other ? other->id : NULL);
}

/* Each target's job writes the index if it is the last to pass. So one job also does for an index
 * that only has tags to move. */
static void add_jobs(const Matrix *matrix, const ImgTarget *target, gboolean moves_tags)
{
    ImgAction action = target->decision.action;
    gboolean needs_gpu =
        target->run.needs_gpu && matrix->options->gpu != IMG_GPU_OFF && action != IMG_ACTION_NONE;
    g_autoptr(GPtrArray) gating = img_machines_gating(target->spec);
    gboolean has_tests = needs_gpu && (gating->len == 0 || target->awaits->len > 0);
    gboolean needs_engine = is_split(matrix, target) && !target->is_checked;
    ImgCiJob *first = NULL;
    if (action == IMG_ACTION_BUILD || (action == IMG_ACTION_TEST && (!has_tests || needs_engine)) ||
        moves_tags) {
        first = add_job(matrix, target, FALSE, NULL);
        g_autoptr(GPtrArray) needed = list_needed(target);
        img_foreach (const ImgTarget *, other, needed)
            wait_for(first, img_map_find(matrix->builds, other->spec->id));
        img_map_put(matrix->builds, target->spec->id, first);
    }
    for (guint i = 0; has_tests && i < MAX(target->awaits->len, 1); i++)
        wait_for(add_job(matrix, target, TRUE, img_at(target->awaits, i)), first);
}

/* An edit may change the source and leave the key, and runners of other releases go by that. */
static gboolean has_tags_to_write(const ImgPlan *plan)
{
    if (img_decision_moves_tags(&plan->decision))
        return TRUE;
    return plan->decision.reason == IMG_REASON_UP_TO_DATE && *plan->run.source &&
           img_claims_are_behind(plan->published->ledger, &plan->run);
}

static guint generation_of(const ImgTarget *target)
{
    guint generation = 0;
    g_autoptr(GPtrArray) needed = list_needed(target);
    img_foreach (const ImgTarget *, other, needed) {
        guint next = generation_of(other) + 1;
        generation = MAX(generation, next);
    }
    return generation;
}

GPtrArray *img_matrix_jobs(const GPtrArray *plans, const ImgMatrixOptions *options)
{
    g_autoptr(ImgMap) builds = img_map_new_of(NULL);
    Matrix matrix = {img_array_new(job_free), options, builds};
    for (guint generation = 0; generation <= IMG_LINEAGE_LIMIT; generation++) {
        img_foreach (const ImgPlan *, plan, plans) {
            if (plan->error || generation_of(plan->targets->pdata[0]) != generation)
                continue;
            img_foreach (const ImgTarget *, target, plan->targets)
                add_jobs(&matrix, target, target_index == 0 && has_tags_to_write(plan));
        }
    }
    return matrix.jobs;
}

/* Jobs can be joined if all but the name, which is their last word, is the same. */
static char *kind_of(const ImgCiJob *job)
{
    g_autofree char *platform = img_platform_format(job->platform);
    g_autofree char *flags = g_strndup(job->script, strlen(job->script) - strlen(job->name));
    return g_strconcat(flags, platform, NULL);
}

/* kind -> family -> a GPtrArray of ImgCiJob. */
static ImgMap *sort_jobs(const GPtrArray *jobs, gboolean on_gpu)
{
    ImgMap *kinds = img_map_new_of(img_map_free);
    img_foreach (ImgCiJob *, job, jobs) {
        if (job->gpu != on_gpu)
            continue;
        g_autofree char *kind = kind_of(job);
        if (!img_map_find(kinds, kind))
            img_map_put(kinds, kind, img_map_new_of(img_array_free));
        g_ptr_array_add(img_map_array(img_map_find(kinds, kind), job->family), job);
    }
    return kinds;
}

GPtrArray *img_matrix_batches(const GPtrArray *jobs, gboolean on_gpu, guint limit)
{
    g_autoptr(ImgMap) kinds = sort_jobs(jobs, on_gpu);
    for (gsize families = 1;; families++) {
        g_autoptr(GPtrArray) batches = img_array_new(img_array_free);
        img_map_each (kinds, kind) {
            img_map_each (kind->item, family) {
                if (family_index % families == 0)
                    g_ptr_array_add(batches, g_ptr_array_new());
                g_ptr_array_extend(batches->pdata[batches->len - 1], family->item, NULL, NULL);
            }
        }
        if (batches->len <= MAX(limit, img_map_size(kinds)))
            return g_steal_pointer(&batches);
    }
}

char *img_matrix_batch_script(const GPtrArray *batch)
{
    g_autoptr(ImgList) words = img_list_copy(((const ImgCiJob *)batch->pdata[0])->command);
    img_foreach (const ImgCiJob *, job, batch) {
        if (job_index > 0)
            img_list_add(words, job->name);
    }
    return img_list_for_shell(words);
}
