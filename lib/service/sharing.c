#include "service/sharing.h"

#include "core/text.h"
#include "service/identity.h"
#include "service/job.h"

enum { SETTLE_ROUNDS = 3 };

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
    return img_identity_resolve(service->home, copy, command, NULL);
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
        char *inputs = img_identity_resolve(service->home, copy, command, task);
        if (settle(service, running, inputs, round == SETTLE_ROUNDS))
            return;
    }
}
