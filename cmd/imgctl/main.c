#include "daemon.h"
#include "files/fetch.h"
#include "options.h"
#include "print.h"
#include "progress.h"
#include "verify/junit.h"

#include <signal.h>

static ImgTask *interruptible; /* The one global: a signal handler has no other way in. */

static void on_signal(G_GNUC_UNUSED int number)
{
    img_task_cancel(interruptible);
}

/* The first signal cancels the work and lets it clean up. A second one ends the process. */
static void handle_signals(void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static json_t *perform(const Verb *verb, json_t *request, GError **error)
{
    const char *folder = img_json_text(request, "directory");
    g_autofree char *home = NULL;
    if (!verb->makes_workspace && !img_workspace_find(folder, &home, error))
        return NULL;
    Progress *progress =
        progress_new(img_json_flag(request, "verbose"), img_json_flag(request, "quiet"));
    g_autoptr(ImgTask) task = interruptible = img_task_new(progress_show, progress);
    handle_signals(on_signal);
    (void)signal(SIGPIPE, SIG_IGN);
    Invocation invocation = {home, folder, request, task};
    json_t *result = verb->delegated ? daemon_delegate(&invocation) : NULL;
    if (!result)
        result = verb->run ? verb->run(&invocation)
                           : img_command_run(verb->command, home, NULL, request, NULL, task);
    handle_signals(SIG_DFL);
    (void)signal(SIGPIPE, SIG_DFL);
    progress_free(progress);
    return result;
}

static void write_junit(const char *path, json_t *result)
{
    json_t *images = json_object_get(result, "images");
    g_autoptr(json_t) suites = images ? json_incref(images) : json_pack("[O]", result);
    g_autofree char *xml = img_junit_write(suites);
    g_autoptr(GError) error = NULL;
    if (!img_disk_write(path, xml, -1, &error))
        img_json_set_error(result, error);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    if (img_fetch_serve(argv))
        return IMG_STATUS_OK;
    const Verb *verb = NULL;
    g_autoptr(json_t) request = json_object();
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) result = NULL;
    if (!options_parse(argv, &verb, request, &error)) {
        img_error_append(&error, "; see 'imgctl %s%s--help'", verb ? verb->name : "",
                         verb ? " " : "");
    } else if (img_json_flag(request, "version")) {
        puts("imgctl " IMG_VERSION);
        return IMG_STATUS_OK;
    } else if (img_json_flag(request, "help")) {
        options_print_help(verb);
        return IMG_STATUS_OK;
    } else {
        result = perform(verb, request, &error);
    }
    if (!result) {
        result = json_object();
        img_json_set_error(result, error);
    } else if (img_json_text(request, "junit")) {
        write_junit(img_json_text(request, "junit"), result);
    }

    if (g_strv_contains((const char *const *)argv, "--json")) {
        g_autofree char *text = img_json_pretty(result);
        (void)fputs(text, stdout);
    } else if (img_json_flag(result, "detached")) {
        printf("%" JSON_INTEGER_FORMAT "\n", img_json_int(result, "job"));
    } else if (!error && verb && verb->print) {
        verb->print(result);
    }
    gboolean written = fflush(stdout) == 0;
    print_failures(stderr, json_object_get(result, "failures"));
    print_indented(
        stderr, "imgctl: ", written ? img_json_text(result, "error") : "cannot write the result");
    if (img_json_text(result, "error"))
        print_indented(stderr, "imgctl: the whole log: ", img_json_text(result, "log"));
    return (int)img_status_combine((ImgStatus)img_json_int(result, "status"),
                                   written ? IMG_STATUS_OK : IMG_STATUS_UNAVAILABLE);
}
