#include "daemon.h"
#include "service/job.h"

static json_t *run(const Invocation *invocation, GError **error)
{
    return daemon_ask(invocation, "POST", "/v1/jobs/*/cancel", error);
}

static void print(const json_t *result)
{
    const json_t *job = json_object_get(result, "job");
    if (job)
        printf("job %d is %s\n", (int)img_json_int(job, "id"),
               img_json_is(job, "state", IMG_JOB_STATES[IMG_JOB_RUNNING])
                   ? "stopping"
                   : img_json_text(job, "state"));
}

const Verb verb_cancel = {.run = run, .print = print};
