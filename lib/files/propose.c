#include "files/propose.h"

#include "core/text.h"
#include "files/fetch.h"
#include "files/libgit.h"

#define AUTHOR "imgctl"

static gboolean make_tree(const git_commit *parent, const ImgProposal *proposal, git_oid *id,
                          GError **error)
{
    git_repository *repository = git_commit_owner(parent);
    g_autofree char *real = realpath(proposal->folder, NULL);
    g_autofree char *place = g_build_filename(real, proposal->path, NULL);
    git_tree_update update = {GIT_TREE_UPDATE_UPSERT, .filemode = GIT_FILEMODE_BLOB,
                              .path = place + strlen(img_libgit_top(repository))};
    g_autoptr(git_tree) before = NULL;
    if (!img_libgit_ok(git_blob_create_from_buffer(&update.id, repository, proposal->text,
                                                   strlen(proposal->text)),
                       proposal->path, error))
        return FALSE;
    if (!img_libgit_ok(git_commit_tree(&before, parent), proposal->parent, error))
        return FALSE;
    return img_libgit_ok(git_tree_create_updated(id, repository, before, 1, &update),
                         proposal->path, error);
}

/* If @tip has the same to say, it stays, and with it a review that has begun. */
static git_commit *make_commit(git_repository *repository, const ImgProposal *proposal,
                               git_commit *tip, GError **error)
{
    g_autoptr(git_commit) parent = img_libgit_commit(repository, proposal->parent, error);
    git_oid id;
    if (!parent || !make_tree(parent, proposal, &id, error))
        return NULL;
    git_commit *commit = NULL;
    if (tip && git_oid_equal(git_commit_tree_id(tip), &id)) {
        git_commit_dup(&commit, tip);
        return commit;
    }

    g_autoptr(git_tree) tree = NULL;
    g_autoptr(git_signature) author = NULL;
    if (!img_libgit_ok(git_tree_lookup(&tree, repository, &id), "commit", error) ||
        !img_libgit_ok(git_signature_now(&author, AUTHOR, AUTHOR "@localhost"), "commit", error))
        return NULL;
    if (img_libgit_ok(git_commit_create_v(&id, repository, NULL, author, author, NULL,
                                          proposal->message, tree, 1, parent),
                      "commit", error))
        img_libgit_ok(git_commit_lookup(&commit, repository, &id), "commit", error);
    return commit;
}

/* @references is where the branch's present tip is looked for. */
static char *propose(const ImgProposal *proposal, const char *references, GError **error)
{
    g_autoptr(git_repository) repository = img_libgit_open(proposal->folder, error);
    if (!repository)
        return NULL;
    g_autofree char *name = g_strconcat(references, proposal->branch, NULL);
    g_autoptr(git_commit) tip = img_libgit_commit(repository, name, NULL);
    if (tip && !img_text_is(git_commit_committer(tip)->name, AUTHOR))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "the branch %s has a commit of somebody else's, so it is left alone; "
                             "delete it, or name another in nightly.update_branch",
                             proposal->branch);

    /* libgit2 refuses to move the branch that is checked out. */
    g_autoptr(git_commit) commit = make_commit(repository, proposal, tip, error);
    g_autoptr(git_reference) branch = NULL;
    if (!commit ||
        !img_libgit_ok(git_branch_create(&branch, repository, proposal->branch, commit, TRUE),
                       proposal->branch, error))
        return NULL;
    return g_strdup(git_oid_tostr_s(git_commit_id(commit)));
}

char *img_propose_here(const ImgProposal *proposal, GError **error)
{
    return propose(proposal, "refs/heads/", error);
}

char *img_propose_remotely(ImgTask *task, const ImgProposal *proposal, const char *url,
                           gint64 time_limit, GError **error)
{
    g_autofree char *commit = propose(proposal, "refs/remotes/origin/", error);
    if (!commit ||
        !img_fetch_push(task, url, proposal->branch, proposal->folder, time_limit, error))
        return NULL;
    return g_steal_pointer(&commit);
}
