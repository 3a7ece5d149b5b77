#include "prove/shell.h"
#include "verb.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static void show(gboolean is_error, const char *bytes, gsize size)
{
    FILE *stream = is_error ? stderr : stdout;
    (void)fwrite(bytes, 1, size, stream);
    if (fflush(stream) != 0)
        (void)raise(SIGTERM); /* Nobody reads any more, as after `| head`. */
}

/* With --json, standard output is the result's. */
static void show_aside(G_GNUC_UNUSED gboolean is_error, const char *bytes, gsize size)
{
    show(TRUE, bytes, size);
}

static ImgWindow measure_window(void)
{
    struct winsize size = {0};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    return (ImgWindow){size.ws_row, size.ws_col};
}

static int attend(const ImgShell *shell, const ImgCommandCall *call, GError **error)
{
    ImgTerminal terminal = {STDIN_FILENO, .show = call->command->json ? show_aside : show};
    struct termios before, raw;
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &before) != 0)
        return img_shell_run(shell, call->task, &terminal, error);
    terminal.window = measure_window;
    raw = before;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    int exit_code = img_shell_run(shell, call->task, &terminal, error);
    tcsetattr(STDIN_FILENO, TCSANOW, &before);
    return exit_code;
}

static gboolean handle(const ImgCommandCall *call, GError **error)
{
    const ImgCommand *command = call->command;
    if (img_count(command->only) > 1)
        return img_fail(error, IMG_ERROR_INVALID, "this command takes one --only");
    g_autoptr(ImgList) words = img_list_copy(command->arguments);
    g_ptr_array_remove_index(words, 0);
    ImgShellRequest request = {img_command_argument(command, 0),
                               command->build,
                               command->as,
                               img_at(command->only, 0),
                               command->user,
                               words,
                               command->online};
    g_autoptr(ImgShell) shell =
        img_shell_prepare(call->hosts, call->task, &call->inputs, &request, error);
    int exit_code = shell ? attend(shell, call, error) : -1;
    if (exit_code >= 0)
        json_object_set_new(call->result, "status", json_integer(exit_code));
    return exit_code >= 0;
}

static json_t *run(const Invocation *invocation, G_GNUC_UNUSED GError **error)
{
    /* A terminal that is closed cancels as Ctrl-C does, so that the container is removed. */
    struct sigaction cancel;
    sigaction(SIGTERM, NULL, &cancel);
    sigaction(SIGHUP, &cancel, NULL);
    json_t *result = img_call_run(handle, invocation->command, &(ImgSite){.home = invocation->home},
                                  invocation->task);
    (void)signal(SIGHUP, SIG_DFL);
    return result;
}

const Verb verb_shell = {.run = run};
