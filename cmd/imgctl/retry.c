#include "daemon.h"
#include "print.h"

static const Option options[] = {
    {"failed", 0, FLAG, NULL, "Only the images that failed; by default of the newest job that did"},
    OPTION_DETACH,
    {0},
};

static json_t *run(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ImgRemote) remote = img_remote_open(invocation->home, invocation->task, &error);
    gint64 earlier = remote ? daemon_job_id(invocation, remote, &error) : 0;
    g_autofree char *path = g_strdup_printf("/v1/jobs/%" G_GINT64_FORMAT "/retry?failed=%d",
                                            earlier, img_json_flag(invocation->request, "failed"));
    json_t *job =
        earlier ? img_remote_call(remote, invocation->task, "POST", path, NULL, &error) : NULL;
    g_autoptr(json_t) verb = json_incref(json_object_get(job, "verb"));
    json_t *result = daemon_result(daemon_follow(invocation, remote, job, &error), &error);
    json_object_set(result, "verb", verb);
    return result;
}

static void print(const json_t *result)
{
    const Verb *const verbs[] = {&verb_build, &verb_test, &verb_sync, &verb_nightly};
    for (gsize i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (img_json_is(result, "verb", verbs[i]->name))
            verbs[i]->print(result);
    }
}

const Verb verb_retry = {
    "retry",
    "[JOB] [--failed]",
    "Run a job again, on the workspace as it is now; by default the newest",
    "retry 42 --failed",
    0,
    1,
    options,
    .run = run,
    .print = print,
};
