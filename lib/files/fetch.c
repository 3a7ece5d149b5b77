#include "files/fetch.h"

#include "core/text.h"
#include "files/checkout.h"
#include "files/disk.h"
#include "task/process.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define HELPER_FLAG "--git-fetch-helper"
#define PUSH_FLAG "--git-push-helper"
#define DONE "done"
#define NO_BRANCH "the remote has no such branch"

enum { FIRST_PATH = 4 };

gboolean img_fetch_serve(char **arguments)
{
    if (g_strv_length(arguments) < FIRST_PATH ||
        !img_text_matches(HELPER_FLAG "|" PUSH_FLAG, arguments[1]))
        return FALSE;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    g_autoptr(ImgList) paths = img_list_new();
    for (char **path = arguments + FIRST_PATH; *path; path++)
        img_list_add(paths, *path);
    char url[4096] = ""; /* It comes on standard input, since arguments are there for all to see. */
    g_autoptr(GError) error = NULL;
    gboolean done = read(STDIN_FILENO, url, sizeof url - 1) > 0;
    if (done && img_text_is(arguments[1], PUSH_FLAG))
        done = img_checkout_push(url, arguments[2], arguments[3], &error);
    else if (done)
        done = img_checkout_update(url, arguments[2], arguments[3], paths, &error);
    g_autoptr(GString) answer = g_string_new(done ? DONE : NULL);
    if (img_error_is(error, IMG_ERROR_NOT_FOUND))
        g_string_assign(answer, NO_BRANCH);
    else if (error)
        g_string_replace(g_string_assign(answer, error->message), url, "the URL", 0);
    send(STDOUT_FILENO, answer->str, answer->len, MSG_NOSIGNAL);
    return TRUE;
}

/* @verb is for the message. */
static gboolean run_helper(ImgTask *parent, const char *const *command, const char *url,
                           const char *verb, gint64 time_limit, GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, time_limit);
    g_autoptr(GString) answer = g_string_new(NULL);
    g_autoptr(GError) cause = NULL;
    int status = 0;
    img_process_run(task, command, url, answer, &status, &cause);
    if (!img_task_check(parent, error))
        return FALSE;
    if (!img_text_is(answer->str, DONE))
        return img_fail(
            error, img_text_is(answer->str, NO_BRANCH) ? IMG_ERROR_INVALID : IMG_ERROR_UNAVAILABLE,
            "cannot %s the branch %s of the catalog: %s", verb, command[2],
            cause ? cause->message : img_text_or(answer->str, "it crashed"));
    return TRUE;
}

gboolean img_fetch_push(ImgTask *parent, const char *url, const char *branch, const char *folder,
                        gint64 time_limit, GError **error)
{
    const char *command[] = {"/proc/self/exe", PUSH_FLAG, branch, folder, NULL};
    return run_helper(parent, command, url, "push", time_limit, error);
}

gboolean img_fetch_checkout(ImgTask *parent, const char *url, const char *branch,
                            const char *folder, const ImgList *paths, gint64 time_limit,
                            GError **error)
{
    if (!img_disk_make_folder(folder, error))
        return FALSE;
    g_autofree char *real = realpath(folder, NULL);
    g_autoptr(ImgList) command = img_list_of("/proc/self/exe", HELPER_FLAG, branch, folder);
    img_list_each (paths, path)
        g_ptr_array_add(command, g_canonicalize_filename(path, real));
    g_ptr_array_add(command, NULL);
    return run_helper(parent, (const char *const *)command->pdata, url, "fetch", time_limit, error);
}
