#include "task/process.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_LIMIT = 1 << 20 };

static gboolean read_to_end(ImgTask *task, int fd, GString *output, GError **error)
{
    while (img_task_check(task, error)) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 100) <= 0)
            continue;
        char buffer[4096];
        ssize_t count = read(fd, buffer, sizeof buffer);
        if (count <= 0 || output->len > OUTPUT_LIMIT)
            return TRUE;
        g_string_append_len(output, buffer, count);
    }
    return FALSE;
}

gboolean img_process_run(ImgTask *task, const char *const *command, const char *input,
                         GString *output, int *status, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s", g_strerror(errno));
    send(ends[0], input, strlen(input), MSG_NOSIGNAL | MSG_DONTWAIT);
    shutdown(ends[0], SHUT_WR);
    GPid pid = 0;
    g_autoptr(GError) cause = NULL;
    gboolean started = g_spawn_async_with_fds(NULL, (char **)command, NULL,
                                              G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                                  G_SPAWN_STDERR_TO_DEV_NULL,
                                              NULL, NULL, &pid, ends[1], ends[1], -1, &cause);
    close(ends[1]);
    gboolean ended = started && read_to_end(task, ends[0], output, error);
    close(ends[0]);
    if (!started)
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s", cause->message);
    /* A program may close its output and stay. */
    while (ended && waitpid(pid, status, WNOHANG) == 0)
        ended = img_task_sleep(task, 0.002, error);
    if (!ended) {
        kill(pid, SIGKILL);
        waitpid(pid, status, 0);
    }
    return ended;
}
