#include "daemon.h"
#include "print.h"

static const Option options[] = {
    {"follow", 'f', FLAG, NULL, "Go on until the job ends"},
    {0},
};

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

static json_t *run(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ImgRemote) remote = img_remote_open(invocation->home, invocation->task, &error);
    gint64 job = remote ? daemon_job_id(invocation, remote, &error) : 0;
    g_autoptr(json_t) lines = json_array();
    gboolean as_json = img_json_flag(invocation->request, "json");
    gboolean read = job && img_remote_read(remote, invocation->task, job, "log",
                                           img_json_flag(invocation->request, "follow"),
                                           as_json ? keep_line : print_line,
                                           as_json ? (void *)lines : invocation->task, &error);
    return daemon_result(read ? json_pack("{sI sO}", "job", (json_int_t)job, "lines", lines) : NULL,
                         &error);
}

const Verb verb_logs = {
    "logs",
    "[JOB] [-f]",
    "Print a job's log; by default the newest job's",
    "logs -f\nlogs 42",
    0,
    1,
    options,
    .run = run,
};
