#include "files/fetch.h"

#include "core/process.h"
#include "core/text.h"
#include "files/libgit.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define HELPER_FLAG "--git-fetch-helper"
#define DONE "done"
#define NO_BRANCH "the remote has no such branch"

static int give_credentials(git_credential **credential, const char *url, const char *user,
                            unsigned int kinds, void *data)
{
    int *asked = data;
    const char *token = g_getenv("IMGCTL_GIT_TOKEN");
    if (++*asked > 2)
        return GIT_PASSTHROUGH;
    if (kinds & GIT_CREDENTIAL_SSH_KEY)
        return git_credential_ssh_key_from_agent(credential, img_text_or(user, "git"));
    if (token && g_str_has_prefix(url, "https://") && (kinds & GIT_CREDENTIAL_USERPASS_PLAINTEXT))
        return git_credential_userpass_plaintext_new(credential,
                                                     img_text_or(user, "x-access-token"), token);
    return GIT_PASSTHROUGH;
}

/* The remote has no name, so that a password in its URL is not stored in the checkout. */
static gboolean check_out(const char *url, const char *branch, const char *folder, GError **error)
{
    img_libgit_start();
    g_autofree char *lock = g_build_filename(folder, ".git", "index.lock", NULL),
                    *name = g_strconcat("refs/remotes/origin/", branch, NULL);
    unlink(lock); /* Only a fetch that was killed leaves it. */
    g_autoptr(git_repository) repository = NULL;
    g_autoptr(git_remote) remote = NULL;
    g_autoptr(git_object) commit = NULL;
    int asked = 0;
    git_fetch_options fetch;
    git_fetch_options_init(&fetch, GIT_FETCH_OPTIONS_VERSION);
    fetch.callbacks.credentials = give_credentials;
    fetch.callbacks.payload = &asked;
    fetch.proxy_opts.type = GIT_PROXY_AUTO;
    fetch.prune = GIT_FETCH_PRUNE;
    fetch.update_fetchhead = 0;
    git_checkout_options checkout;
    git_checkout_options_init(&checkout, GIT_CHECKOUT_OPTIONS_VERSION);
    checkout.checkout_strategy = GIT_CHECKOUT_FORCE | GIT_CHECKOUT_REMOVE_UNTRACKED;
    git_strarray branches = {(char *[]){"+refs/heads/*:refs/remotes/origin/*"}, 1};
    return img_libgit_ok(git_repository_init(&repository, folder, 0), folder, error) &&
           img_libgit_ok(git_remote_create_anonymous(&remote, repository, url), "fetch", error) &&
           img_libgit_ok(git_remote_fetch(remote, &branches, &fetch, "fetch"), "fetch", error) &&
           (git_revparse_single(&commit, repository, name) == 0 ||
            img_fail(error, IMG_ERROR_INVALID, NO_BRANCH)) &&
           img_libgit_ok(git_checkout_tree(repository, commit, &checkout), branch, error) &&
           img_libgit_ok(git_repository_set_head_detached(repository, git_object_id(commit)),
                         branch, error);
}

gboolean img_fetch_serve(char **arguments)
{
    if (g_strv_length(arguments) != 4 || !img_text_is(arguments[1], HELPER_FLAG))
        return FALSE;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char url[4096] = ""; /* It comes on standard input, since arguments are there for all to see. */
    g_autoptr(GError) error = NULL;
    gboolean done = read(STDIN_FILENO, url, sizeof url - 1) > 0 &&
                    check_out(url, arguments[2], arguments[3], &error);
    g_autoptr(GString) answer = g_string_new(done ? DONE : NULL);
    if (error)
        g_string_replace(g_string_assign(answer, error->message), url, "the URL", 0);
    send(STDOUT_FILENO, answer->str, answer->len, MSG_NOSIGNAL);
    return TRUE;
}

gboolean img_fetch_checkout(ImgTask *parent, const char *url, const char *branch,
                            const char *folder, gint64 time_limit, GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, time_limit);
    g_autoptr(GString) answer = g_string_new(NULL);
    g_autoptr(GError) cause = NULL;
    int status = 0;
    img_process_run(task, (const char *[]){"/proc/self/exe", HELPER_FLAG, branch, folder, NULL},
                    url, answer, &status, &cause);
    if (!img_task_check(parent, error))
        return FALSE;
    return img_text_is(answer->str, DONE) ||
           img_fail(error,
                    img_text_is(answer->str, NO_BRANCH) ? IMG_ERROR_INVALID : IMG_ERROR_UNAVAILABLE,
                    "cannot fetch the branch %s of the catalog: %s", branch,
                    cause ? cause->message : img_text_or(answer->str, "the fetch crashed"));
}
