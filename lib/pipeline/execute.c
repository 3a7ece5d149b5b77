#include "pipeline/execute.h"

#include "core/text.h"
#include "make/malice.h"
#include "prove/prove.h"
#include "publish/push.h"
#include "registry/trial.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgBuildOptions *options;
    const ImgMap *shared;
    gboolean with_latest;
    const ImgBuildResult *result; /* Each thread fills its own place among the records. */
} Work;

/* ECR makes no repository on a push, which is better learnt before the build than after it. */
static gboolean check_repository(ImgTask *task, const ImgPublished *published, GError **error)
{
    if (published->ledger->tags->len > 0)
        return TRUE;
    g_autoptr(GError) cause = NULL;
    img_trial_upload(published->registry, task, published->destination->repository, &cause);
    if (img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_pass_on(error, cause);
    return TRUE;
}

/* A machine that only tests may have no way to the advisories. Whoever built it had. */
static gboolean refuse_known_malice(const Work *work, ImgTask *task, const ImgTarget *target,
                                    GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (img_malice_check(work->hosts, task, target, &cause))
        return TRUE;
    return !img_error_is(cause, IMG_ERROR_FAILED) || img_error_pass_copy(cause, error);
}

/* Refuses what is sure to come to nothing. Sets *@log for a target that has work. */
static gboolean start(const Work *work, ImgTask *task, const ImgTarget *target, char **log,
                      GError **error)
{
    const ImgSpec *spec = target->spec;
    if (!img_task_check(task, error))
        return FALSE;
    if (target->decision.action == IMG_ACTION_NONE)
        return TRUE;
    if (target->run.needs_gpu && !(target->published && img_hosts_leave_gpu(work->hosts, spec)) &&
        !img_checks_require_gpu(work->hosts, task, spec->platform, spec, error))
        return FALSE;
    *log = img_hosts_start_log(work->hosts, task, spec->title);
    if (target->decision.action != IMG_ACTION_BUILD)
        return refuse_known_malice(work, task, target, error);
    if (work->options->no_build)
        return img_fail(error, IMG_ERROR_FAILED, "there is no build to test (%s)", target->reason);
    if (!target->published)
        return TRUE;
    if (target->parent && !target->parent->digest)
        return img_fail(error, IMG_ERROR_FAILED, "its parent, %s, has no tested build",
                        spec->parent->name);
    img_map_each (target->donors, donor) {
        if (!((const ImgParent *)donor->item)->digest)
            return img_fail(error, IMG_ERROR_FAILED, IMG_AS_DONOR ", %s, has no tested build",
                            donor->key);
    }
    return check_repository(task, target->published, error);
}

static ImgRecord *run_stages(const Work *work, ImgTask *task, const ImgTarget *target)
{
    ImgHosts *hosts = work->hosts;
    g_autofree char *log = NULL;
    g_autoptr(ImgImage) image = NULL;
    g_autoptr(ImgProof) proof = NULL;
    GError *obstacle = NULL;
    if (!start(work, task, target, &log, &obstacle)) {
        proof = img_proof_of_error(obstacle);
    } else if (target->decision.action == IMG_ACTION_BUILD) {
        img_task_say(task, IMG_EVENT_STAGE, "build (%s)", target->reason);
        ImgMakeOptions options = {work->shared,
                                  .meanwhile = target->published ? img_push_ahead : NULL};
        image = img_make(hosts, task, target, options);
        gboolean tests_again =
            target->published && img_hosts_test_elsewhere(hosts, target->spec->platform);
        gboolean inventory = target->published || work->options->inventory;
        proof = img_prove(hosts, task, image, (ImgProveOptions){!tests_again, inventory, NULL});
    }
    return img_record(hosts, task, target, image, proof, log, work->with_latest);
}

static void say_done(ImgTask *task, const GError *error, ImgVerdict verdict, const char *reason)
{
    if (error)
        img_task_say(task, IMG_EVENT_OUTPUT, "%s", error->message);
    img_task_say(task, IMG_EVENT_DONE, "%s",
                 error ? "stopped" : img_text_or(img_verdict_name(verdict), reason));
}

/* Each platform of an index has a line of progress and a log of its own. */
static void run_target(gsize index, void *data)
{
    const Work *work = data;
    const ImgTarget *target = work->result->plan->targets->pdata[index];
    if (!target->is_chosen)
        return;
    g_autoptr(ImgTask) own =
        target->run.in_index ? img_task_child(work->task, target->spec->title, 0) : NULL;
    ImgRecord *record = run_stages(work, own ? own : work->task, target);
    work->result->records->pdata[index] = record;
    if (own)
        say_done(own, record->error, record->verdict, target->reason);
}

/* A runner pulls one platform, so an index costs what its dearest image does. */
static void add_figures(ImgFigures *whole, const ImgFigures *one)
{
    whole->image_size = MAX(whole->image_size, one->image_size);
    if (one->cost.compressed >= 0 && one->cost.to_pull >= whole->cost.to_pull)
        whole->cost = one->cost;
    if (one->reuse.bytes >= whole->reuse.bytes)
        whole->reuse = one->reuse;
    img_timings_merge(&whole->timings, &one->timings);
}

static void compose(ImgBuildResult *result)
{
    img_foreach (const ImgRecord *, record, result->records) {
        if (!record)
            continue;
        add_figures(&result->figures, &record->figures);
        img_list_extend(result->warnings, record->warnings);
    }
    img_list_extend(result->warnings, result->promotion->warnings);
    const ImgRecord *first = result->records->pdata[0];
    if (img_plan_has_index(result->plan))
        first = img_build_result_culprit(result);
    result->log = first && first->log ? first->log : result->promotion->log;
}

ImgBuildResult *img_execute(ImgHosts *hosts, ImgTask *parent, const ImgPlanInputs *inputs,
                            ImgPlan *plan, const ImgBuildOptions *options, const ImgMap *shared)
{
    guint count = plan->targets->len;
    ImgBuildResult *result =
        img_new(ImgBuildResult, plan, img_array_new(img_record_free),
                .figures = {-1, .cost.compressed = -1}, .warnings = img_list_new());
    g_ptr_array_set_size(result->records, (gint)count);

    g_autoptr(ImgTask) task = img_task_child(parent, plan->spec->name, 0);
    const ImgTarget *first = plan->targets->pdata[0];
    gboolean is_outranked = first->parent && first->parent->is_outranked;
    gboolean with_latest = !options->no_promote && !plan->run.at_revision && !is_outranked;
    if (!plan->error && !img_decision_is_held(&plan->decision))
        img_parallel(count, count, run_target,
                     &(Work){hosts, task, options, shared, with_latest, result});

    result->promotion = img_publish(hosts, task, inputs, plan, result->records, with_latest);
    compose(result);
    if (!plan->error)
        say_done(task, result->promotion->error, result->promotion->verdict, plan->reason);
    return result;
}

void img_build_result_free(ImgBuildResult *result)
{
    img_promotion_free(result->promotion);
    img_array_free(result->records);
    img_array_free(result->warnings);
    img_plan_free(result->plan);
    g_free(result);
}

const ImgRecord *img_build_result_culprit(const ImgBuildResult *result)
{
    ImgStatus status = img_error_status(result->promotion->error);
    const ImgRecord *culprit = NULL;
    img_foreach (const ImgRecord *, record, result->records) {
        if (record && record->error && img_error_status(record->error) == status)
            return record;
        if (record && record->error)
            culprit = record;
    }
    return culprit;
}
