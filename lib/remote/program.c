#include "remote/program.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 2, LINE_LIMIT = 64 << 10, TICK_MS = 50, GRACE_S = 15, LAST_READS = 256 };

typedef struct {
    GPid pid;
    struct pollfd ends[STREAMS];
    ImgLines lines[STREAMS];
    int status;
    gboolean has_ended;
} Child;

static void prepare(G_GNUC_UNUSED gpointer data)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPIPE, SIG_DFL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static gboolean start(const ImgProgram *program, Child *child, GError **error)
{
    g_auto(GStrv) environment = g_get_environ();
    img_list_each (program->withheld, name)
        environment = g_environ_unsetenv(environment, name);
    img_map_each (program->variables, variable)
        environment = g_environ_setenv(environment, variable->key, variable->text, TRUE);
    g_autoptr(ImgList) words = img_list_copy(program->command);
    g_ptr_array_add(words, NULL);
    g_autoptr(GError) cause = NULL;
    if (!g_spawn_async_with_pipes(program->folder, (char **)words->pdata, environment,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare, NULL,
                                  &child->pid, NULL, &child->ends[0].fd, &child->ends[1].fd,
                                  &cause))
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s", cause->message);
    return TRUE;
}

/* Returns whether there was anything. */
static gboolean take(Child *child, int wait_ms)
{
    if (poll(child->ends, STREAMS, wait_ms) <= 0)
        return FALSE;
    for (int i = 0; i < STREAMS; i++) {
        if (!child->ends[i].revents)
            continue;
        char bytes[BUFSIZ];
        ssize_t count = read(child->ends[i].fd, bytes, sizeof bytes);
        if (count > 0) {
            img_lines_feed(&child->lines[i], bytes, count);
            continue;
        }
        close(child->ends[i].fd);
        child->ends[i].fd = -1;
    }
    return TRUE;
}

/* Its end is its exit, since a connection that it leaves open, as ssh may, holds the pipes. */
static gboolean follow(ImgTask *task, Child *child, GError **error)
{
    while (!child->has_ended && img_task_check(task, error)) {
        take(child, TICK_MS);
        child->has_ended = waitpid(child->pid, &child->status, WNOHANG) != 0;
    }
    return child->has_ended;
}

/* A script may end at once, and leave what it started to clean up. */
static void end_group(Child *child)
{
    g_autoptr(ImgTask) grace = img_task_child(NULL, NULL, GRACE_S);
    kill(-child->pid, SIGTERM);
    follow(grace, child, NULL);
    while ((child->ends[0].fd >= 0 || child->ends[1].fd >= 0) && img_task_check(grace, NULL))
        take(child, TICK_MS);
    kill(-child->pid, SIGKILL);
    if (!child->has_ended)
        waitpid(child->pid, &child->status, 0);
}

gboolean img_program_run(ImgTask *task, const ImgProgram *program, GError **error)
{
    Child child = {.ends = {{.events = POLLIN}, {.events = POLLIN}},
                   .lines = {{program->take_output, program->data, .limit = LINE_LIMIT},
                             {program->take_errors, program->data, .limit = LINE_LIMIT}}};
    if (!start(program, &child, error))
        return FALSE;
    gboolean ended = follow(task, &child, error);
    if (!ended)
        end_group(&child);
    for (int reads = 0; reads < LAST_READS && take(&child, 0);)
        reads++;
    for (int i = 0; i < STREAMS; i++) {
        img_lines_finish(&child.lines[i]);
        if (child.ends[i].fd >= 0)
            close(child.ends[i].fd);
    }
    const char *name = program->command->pdata[0];
    if (ended && WIFSIGNALED(child.status))
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s was killed by signal %d", name,
                        WTERMSIG(child.status));
    if (ended && WEXITSTATUS(child.status) != 0)
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s ended with code %d", name,
                        WEXITSTATUS(child.status));
    return ended;
}
