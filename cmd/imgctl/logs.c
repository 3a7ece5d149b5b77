#include "daemon.h"

static void print_line(const char *line, void *task)
{
    print_harmless(stdout, line);
    if (putchar('\n') == EOF || fflush(stdout) != 0)
        img_task_cancel(task);
}

static void keep_line(const char *line, void *lines)
{
    img_json_add(lines, line);
}

static json_t *run(const Invocation *invocation, GError **error)
{
    g_autoptr(ImgRemote) remote = img_remote_open(invocation->home, invocation->task, error);
    if (!remote)
        return NULL;
    gint64 job = daemon_job_id(invocation, remote, error);
    if (!job)
        return NULL;
    g_autoptr(json_t) lines = json_array();
    gboolean as_json = invocation->command->json;
    if (!img_remote_read(remote, invocation->task, job, "log", invocation->command->follow,
                         as_json ? keep_line : print_line,
                         as_json ? (void *)lines : invocation->task, error))
        return NULL;
    return json_pack("{sI sO}", "job", (json_int_t)job, "lines", lines);
}

const Verb verb_logs = {.run = run};
