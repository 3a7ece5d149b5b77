#include "service/sharing.h"

#include "commands/call.h"
#include "commands/handlers.h"
#include "core/canonical.h"
#include "core/text.h"
#include "plan/plan.h"
#include "prove/examine.h"
#include "service/job.h"
#include "task/task.h"

enum { SETTLE_ROUNDS = 3 };

enum { TIME_LIMIT_S = 20, HASH_LENGTH = 32 };

static char *resolve_build(const ImgCommandCall *call)
{
    g_autoptr(ImgList) names = img_call_names(call, NULL);
    if (!names)
        return NULL;
    g_autoptr(GPtrArray) plans =
        img_plan_many(call->hosts, call->task, &call->inputs, names, IMG_PLAN_RECIPE);
    g_autoptr(ImgList) keys = img_list_new();
    img_foreach (const ImgPlan *, plan, plans) {
        if (plan->error && img_error_status(plan->error) != IMG_STATUS_WRONG)
            return NULL;
        img_list_add(keys, plan->error ? "refused" : plan->run.key);
    }
    return img_list_join(keys, " ");
}

static char *resolve_test(const ImgCommandCall *call)
{
    g_autofree char *source =
        img_examine_source(call->hosts, call->task, &call->inputs, IMG_TEST_ENGINE,
                           img_command_argument(call->command, 0), NULL);
    if (!source || strchr(source, '@'))
        return g_steal_pointer(&source);
    ImgEngine *engine = img_hosts_engine(call->hosts, call->task, IMG_TEST_ENGINE,
                                         img_at(call->inputs.platforms, 0), NULL);
    if (!engine)
        return NULL;
    g_autoptr(ImgLocalImage) image = img_image_inspect(engine, call->task, source, NULL);
    return image ? g_strdup(image->id) : NULL;
}

static char *resolve(const ImgCommandCall *call)
{
    if (call->command->verb == IMG_VERB_BUILD)
        return resolve_build(call);
    if (call->command->verb == IMG_VERB_TEST)
        return resolve_test(call);
    g_autoptr(GError) cause = NULL;
    ImgSyncRequest request = img_command_sync_request(call);
    return img_sync_request_sources(call->hosts, call->task, &request, &cause);
}

/* A hash of what @command resolves to on the snapshot in @copy: a build's keys, the id of a test's
 * image, or the digests at a sync's source. NULL if that cannot be told soon, and always for a
 * nightly, which goes on resolving all night. */
static char *resolve_request(const char *home, const char *copy, const ImgCommand *command,
                             ImgTask *parent)
{
    if (command->verb == IMG_VERB_NIGHTLY)
        return NULL;
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, TIME_LIMIT_S);
    img_task_redirect(task, NULL, NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgCommandCall) call =
        img_call_new(command, &(ImgSite){home, .copy = copy}, task, &cause);
    if (!call)
        return NULL;
    g_autofree char *inputs = resolve(call);
    if (!inputs)
        return NULL;
    return img_canonical_hash(HASH_LENGTH, "%s", inputs);
}

/* A job from before another state of the workspace is left out: it would yield to that state's. */
static ImgJob *find_equal(ImgService *service, const char *fingerprint, const char *snapshot)
{
    if (service->newest_snapshot && !img_text_is(service->newest_snapshot, snapshot))
        return NULL;
    return img_job_first(
        service->db,
        "SELECT id, state FROM jobs WHERE state IN ('queued', 'running') AND wanted > 0"
        " AND fingerprint = ?1 AND id >= ?2 ORDER BY id DESC LIMIT 1",
        json_pack("[sI]", fingerprint, (json_int_t)service->first_on_snapshot), NULL);
}

static ImgRunning *running_of(ImgService *service, const ImgJob *job)
{
    return job ? g_hash_table_lookup(service->running, GSIZE_TO_POINTER(job->id)) : NULL;
}

static gboolean is_worth_resolving(ImgService *service, const char *fingerprint,
                                   const char *snapshot)
{
    IMG_LOCKED(&service->mutex);
    g_autoptr(ImgJob) job = find_equal(service, fingerprint, snapshot);
    const ImgRunning *newest = running_of(service, job);
    return newest && newest->inputs;
}

char *img_sharing_resolve(ImgService *service, const ImgCommand *command, const char *fingerprint,
                          const char *snapshot)
{
    if (!is_worth_resolving(service, fingerprint, snapshot))
        return NULL;
    g_autofree char *copy = img_service_path(service, "snapshots/%s", snapshot);
    return resolve_request(service->home, copy, command, NULL);
}

gint64 img_sharing_join(ImgService *service, const char *fingerprint, const char *snapshot,
                        const char *inputs)
{
    g_autoptr(ImgJob) job = find_equal(service, fingerprint, snapshot);
    if (!job)
        return 0;
    ImgRunning *running = running_of(service, job);
    gboolean is_equal = running ? running->is_open || img_text_is(running->inputs, inputs)
                                : job->state == IMG_JOB_QUEUED;
    if (!is_equal || !img_db_run(service->db, "UPDATE jobs SET wanted = wanted + 1 WHERE id = ?1",
                                 json_pack("[I]", (json_int_t)job->id), NULL))
        return 0;
    if (running)
        running->was_joined = TRUE;
    return job->id;
}

/* Takes @inputs. Returns FALSE if somebody has joined who may have seen newer ones. */
static gboolean settle(ImgService *service, ImgRunning *running, char *inputs, gboolean last_round)
{
    IMG_LOCKED(&service->mutex);
    gboolean outdated = running->was_joined;
    running->was_joined = FALSE;
    running->is_open = outdated && !last_round;
    if (outdated)
        g_free(inputs);
    else
        running->inputs = inputs;
    return !running->is_open;
}

void img_sharing_settle(ImgService *service, ImgRunning *running, const char *copy,
                        const ImgCommand *command, ImgTask *task)
{
    for (int round = 1;; round++) {
        char *inputs = resolve_request(service->home, copy, command, task);
        if (settle(service, running, inputs, round == SETTLE_ROUNDS))
            return;
    }
}
