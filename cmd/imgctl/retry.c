#include "daemon.h"

static json_t *run(const Invocation *invocation, GError **error)
{
    g_autoptr(ImgRemote) remote = img_remote_open(invocation->home, invocation->task, error);
    if (!remote)
        return NULL;
    gint64 earlier = daemon_job_id(invocation, remote, error);
    if (!earlier)
        return NULL;

    g_autofree char *path = g_strdup_printf("/v1/jobs/%" G_GINT64_FORMAT "/retry?failed=%d",
                                            earlier, invocation->command->failed);
    json_t *job = img_remote_call(remote, invocation->task, "POST", path, NULL, error);
    g_autoptr(json_t) verb = json_incref(json_object_get(job, "verb"));
    json_t *result = daemon_follow(invocation, remote, job, error);
    json_object_set(result, "verb", verb);
    return result;
}

const Verb verb_retry = {.run = run};
