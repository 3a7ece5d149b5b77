#include "daemon.h"

static json_t *run(const Invocation *invocation, GError **error)
{
    json_int_t limit = invocation->command->limit;
    g_autofree char *path = limit ? g_strdup_printf("/v1/jobs?limit=%" JSON_INTEGER_FORMAT, limit)
                                  : g_strdup("/v1/jobs");
    return daemon_ask(invocation, "GET", path, error);
}

static void print(const json_t *result)
{
    g_autoptr(json_t) jobs = json_deep_copy(json_object_get(result, "jobs"));
    img_json_each (jobs, job)
        json_object_set(job, "arguments", img_json_get(job, "request", "arguments"));
    print_table(jobs, "id state submitted origin verb arguments", TRUE);
}

const Verb verb_jobs = {.run = run, .print = print};
