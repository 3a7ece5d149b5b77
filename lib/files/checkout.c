#include "files/checkout.h"

#include "core/text.h"
#include "files/disk.h"
#include "files/git.h"
#include "files/libgit.h"

#include <unistd.h>

enum { LOGIN_TRIES = 2, DEPTH_LIMIT = 8 };

typedef struct {
    const char *catalog_url;
    const ImgList *paths;
    int logins;
    gboolean tried_ssh;
    git_oid expected; /* For a push: where the branch was last seen; zeros if nowhere. */
    char *refusal;    /* Why a callback has ended the push. */
} Fetcher;

/* The host of an https URL, with its port; else NULL. */
static char *https_host(const char *url)
{
    g_auto(GStrv) parts = img_text_capture("https://(?:[^/]*@)?([^/]+)(?:/.*)?", url);
    return parts ? g_ascii_strdown(parts[0], -1) : NULL;
}

static int give_credentials(git_credential **credential, const char *url, const char *user,
                            unsigned int kinds, void *data)
{
    Fetcher *fetcher = data;
    if (++fetcher->logins > LOGIN_TRIES)
        return GIT_PASSTHROUGH;
    if (kinds & GIT_CREDENTIAL_SSH_KEY) {
        fetcher->tried_ssh = TRUE;
        return git_credential_ssh_key_from_agent(credential, img_text_or(user, "git"));
    }
    /* A submodule may be on any host, and the token is for the catalog's. */
    const char *token = g_getenv("IMGCTL_GIT_TOKEN");
    g_autofree char *asker = https_host(url), *owner = https_host(fetcher->catalog_url);
    if (token && img_text_is(asker, owner) && (kinds & GIT_CREDENTIAL_USERPASS_PLAINTEXT))
        return git_credential_userpass_plaintext_new(credential,
                                                     img_text_or(user, "x-access-token"), token);
    return GIT_PASSTHROUGH;
}

/* The remote has no name, so that a password in its URL is not stored in the checkout. */
static gboolean fetch(Fetcher *fetcher, git_repository *repository, const char *url,
                      const char *refspec, GError **error)
{
    g_autoptr(git_remote) remote = NULL;
    if (!img_libgit_ok(git_remote_create_anonymous(&remote, repository, url), "fetch", error))
        return FALSE;
    git_fetch_options options;
    git_fetch_options_init(&options, GIT_FETCH_OPTIONS_VERSION);
    options.callbacks.credentials = give_credentials;
    options.callbacks.payload = fetcher;
    options.proxy_opts.type = GIT_PROXY_AUTO;
    options.prune = GIT_FETCH_PRUNE;
    options.update_fetchhead = 0;
    fetcher->logins = 0;
    fetcher->tried_ssh = FALSE;
    git_strarray refspecs = {(char *[]){(char *)refspec}, 1};
    if (img_libgit_ok(git_remote_fetch(remote, &refspecs, &options, "fetch"), "fetch", error))
        return TRUE;
    if (fetcher->tried_ssh)
        img_error_append(error,
                         "; if the key in the ssh agent is RSA, use an Ed25519 or ECDSA one: "
                         "libssh2 before 1.11 signs with SHA-1, which GitHub refuses");
    return FALSE;
}

/* libgit2 leaves the files of a submodule that is no longer one. */
static void remove_former_submodules(const char *folder, const git_object *commit)
{
    g_autoptr(ImgList) all = img_list_of("."), modules = img_git_submodules(folder, all);
    g_autoptr(git_tree) tree = NULL;
    if (git_commit_tree(&tree, (const git_commit *)commit) != 0)
        return;
    img_list_each (modules, place) {
        g_autoptr(git_tree_entry) entry = NULL;
        git_tree_entry_bypath(&entry, tree, place + strlen(img_libgit_top(git_tree_owner(tree))));
        if (!entry || git_tree_entry_filemode(entry) != GIT_FILEMODE_COMMIT)
            img_disk_remove(place);
    }
}

static gboolean switch_to(git_repository *repository, const git_object *commit, GError **error)
{
    g_autofree char *lock = g_build_filename(git_repository_path(repository), "index.lock", NULL);
    unlink(lock); /* Only a fetch that was killed leaves it. */
    remove_former_submodules(img_libgit_top(repository), commit);
    git_checkout_options options;
    git_checkout_options_init(&options, GIT_CHECKOUT_OPTIONS_VERSION);
    options.checkout_strategy = GIT_CHECKOUT_FORCE | GIT_CHECKOUT_REMOVE_UNTRACKED;
    if (!img_libgit_ok(git_checkout_tree(repository, commit, &options), "checkout", error))
        return FALSE;
    return img_libgit_ok(git_repository_set_head_detached(repository, git_object_id(commit)),
                         "checkout", error);
}

/* A submodule's URL may be relative to its parent's, as in ../other.git. */
static char *resolve_url(const char *parent, const char *url)
{
    if (!img_text_matches("\\.\\.?/.*", url))
        return g_strdup(url);
    g_auto(GStrv) parts = img_text_capture("(\\w+://[^/]*|[^/]*:|)(.*)", parent);
    gboolean rooted = *parts[1] == '/';
    g_autofree char *joined = g_build_filename(parts[1], url, NULL);
    g_autofree char *path = g_canonicalize_filename(joined, "/");
    return g_strconcat(parts[0], rooted ? path : path + 1, NULL);
}

static gboolean is_local(const char *url)
{
    return img_text_matches("file://.*|[^:]*(/.*)?", url);
}

static git_repository *open_submodule(git_repository *parent, const char *name, const char *place,
                                      GError **error)
{
    g_autofree char *store = g_build_filename(git_repository_path(parent), "modules", name, NULL);
    g_autofree char *pointer = g_build_filename(place, ".git", NULL);
    g_autofree char *text = g_strconcat("gitdir: ", store, "\n", NULL);
    git_repository_init_options options;
    git_repository_init_options_init(&options, GIT_REPOSITORY_INIT_OPTIONS_VERSION);
    options.flags = GIT_REPOSITORY_INIT_MKPATH | GIT_REPOSITORY_INIT_NO_DOTGIT_DIR;
    options.workdir_path = place;
    git_repository *repository = NULL;
    if (img_disk_write(pointer, text, -1, error))
        img_libgit_ok(git_repository_init_ext(&repository, store, &options), name, error);
    return repository;
}

static gboolean update_submodules(Fetcher *fetcher, git_repository *parent, const char *url,
                                  int depth, GError **error);

static gboolean update_submodule(Fetcher *fetcher, git_repository *parent, const char *parent_url,
                                 const char *place, int depth, GError **error)
{
    const char *path = place + strlen(img_libgit_top(parent));
    g_autofree char *file = g_build_filename(img_libgit_top(parent), ".gitmodules", NULL);
    g_autoptr(ImgSubmodule) submodule = img_gitmodules_find(file, path);
    if (!submodule)
        return img_fail(error, IMG_ERROR_INVALID, ".gitmodules has no URL for it");
    g_autofree char *url = resolve_url(parent_url, submodule->url);
    if (is_local(url) && !is_local(fetcher->catalog_url))
        return img_fail(error, IMG_ERROR_INVALID, "a remote's submodule may not be a local path");
    g_autoptr(git_index) index = NULL;
    if (!img_libgit_ok(git_repository_index(&index, parent), "index", error))
        return FALSE;
    git_oid id = git_index_get_bypath(index, path, 0)->id;
    g_autoptr(git_repository) repository = open_submodule(parent, submodule->name, place, error);
    if (!repository)
        return FALSE;
    /* Fetched every time, since a fetch that was killed may have left the commit without its files.
     */
    if (!fetch(fetcher, repository, url, "+refs/heads/*:refs/remotes/origin/*", error))
        return FALSE;
    g_autoptr(git_object) commit = NULL;
    if (git_object_lookup(&commit, repository, &id, GIT_OBJECT_COMMIT) != 0 &&
        !fetch(fetcher, repository, url, "+refs/tags/*:refs/tags/*", error))
        return FALSE;
    if (!commit && git_object_lookup(&commit, repository, &id, GIT_OBJECT_COMMIT) != 0)
        return img_fail(error, IMG_ERROR_INVALID, "no branch or tag of it has the commit %.12s",
                        git_oid_tostr_s(&id));
    if (!switch_to(repository, commit, error))
        return FALSE;
    return update_submodules(fetcher, repository, url, depth + 1, error);
}

static gboolean update_submodules(Fetcher *fetcher, git_repository *parent, const char *url,
                                  int depth, GError **error)
{
    if (depth > DEPTH_LIMIT)
        return img_fail(error, IMG_ERROR_INVALID, "submodules nest deeper than the limit of %d",
                        DEPTH_LIMIT);
    g_autoptr(ImgList) places = img_git_submodules(img_libgit_top(parent), fetcher->paths);
    img_list_each (places, place) {
        if (!update_submodule(fetcher, parent, url, place, depth, error)) {
            g_prefix_error(error, "the submodule %s: ", place + strlen(img_libgit_top(parent)));
            return FALSE;
        }
    }
    return TRUE;
}

gboolean img_checkout_update(const char *url, const char *branch, const char *folder,
                             const ImgList *paths, GError **error)
{
    img_libgit_start_network();
    Fetcher fetcher = {url, .paths = paths};
    g_autoptr(git_repository) repository = NULL;
    if (!img_libgit_ok(git_repository_init(&repository, folder, 0), folder, error) ||
        !fetch(&fetcher, repository, url, "+refs/heads/*:refs/remotes/origin/*", error))
        return FALSE;
    g_autofree char *name = g_strconcat("refs/remotes/origin/", branch, NULL);
    g_autoptr(git_object) commit = NULL;
    if (git_revparse_single(&commit, repository, name) != 0)
        return img_fail(error, IMG_ERROR_NOT_FOUND, "the remote has no such branch");
    if (!switch_to(repository, commit, error))
        return FALSE;
    return update_submodules(&fetcher, repository, url, 0, error);
}

static int check_lease(const git_push_update **updates, size_t count, void *data)
{
    Fetcher *fetcher = data;
    if (count == 0 || git_oid_equal(&updates[0]->src, &fetcher->expected))
        return 0;
    fetcher->refusal = g_strdup("somebody has pushed to it tonight, so it is left alone");
    return GIT_EUSER;
}

static int check_accepted(G_GNUC_UNUSED const char *name, const char *refusal, void *data)
{
    if (!refusal)
        return 0;
    img_text_assign(&((Fetcher *)data)->refusal, refusal);
    return GIT_EUSER;
}

gboolean img_checkout_push(const char *url, const char *branch, const char *folder, GError **error)
{
    img_libgit_start_network();
    g_autoptr(git_repository) repository = img_libgit_open(folder, error);
    g_autoptr(git_remote) remote = NULL;
    if (!repository ||
        !img_libgit_ok(git_remote_create_anonymous(&remote, repository, url), "push", error))
        return FALSE;
    Fetcher fetcher = {.catalog_url = url};
    g_autofree char *seen = g_strconcat("refs/remotes/origin/", branch, NULL);
    git_reference_name_to_id(&fetcher.expected, repository, seen);

    git_push_options options;
    git_push_options_init(&options, GIT_PUSH_OPTIONS_VERSION);
    options.callbacks.credentials = give_credentials;
    options.callbacks.push_negotiation = check_lease;
    options.callbacks.push_update_reference = check_accepted;
    options.callbacks.payload = &fetcher;
    options.proxy_opts.type = GIT_PROXY_AUTO;
    g_autofree char *refspec = g_strdup_printf("+refs/heads/%s:refs/heads/%s", branch, branch);
    int code = git_remote_push(remote, &(git_strarray){&refspec, 1}, &options);
    g_autofree char *refusal = fetcher.refusal;
    if (refusal)
        return img_fail(error, IMG_ERROR_INVALID, "git: push: %s", refusal);
    return img_libgit_ok(code, "push", error);
}
