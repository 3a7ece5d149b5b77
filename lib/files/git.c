#include "files/git.h"

#include "core/text.h"
#include "files/libgit.h"
#include "files/revision.h"

#include <stdlib.h>

char *img_git_commit(const char *folder, const char *revision, GError **error)
{
    g_autoptr(git_repository) repository = img_libgit_open(folder, error);
    if (!repository)
        return NULL;
    g_autoptr(git_commit) commit = img_libgit_commit(repository, revision, error);
    return commit ? g_strdup(git_oid_tostr_s(git_commit_id(commit))) : NULL;
}

/* A work tree has a .git, and a bare repository a HEAD. */
static gboolean may_be_in_repository(const char *folder)
{
    g_autofree char *git = g_build_filename(folder, ".git", NULL);
    g_autofree char *head = g_build_filename(folder, "HEAD", NULL);
    if (g_file_test(git, G_FILE_TEST_EXISTS) || g_file_test(head, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autofree char *parent = g_path_get_dirname(folder);
    return !img_text_is(parent, folder) && may_be_in_repository(parent);
}

/* Starting libgit2 can be a third of a short command, as some builds parse every authority then. */
char *img_git_head(const char *folder)
{
    g_autofree char *real = realpath(folder, NULL);
    if (!real || !may_be_in_repository(real))
        return NULL;
    return img_git_commit(folder, "HEAD", NULL);
}

/* The id of what @commit holds at @place, an absolute path in the work tree; zeros if nothing. */
static git_oid find_id(const git_commit *commit, const char *place)
{
    const char *top = img_libgit_top(git_commit_owner(commit));
    if (strlen(place) < strlen(top))
        return *git_commit_tree_id(commit);
    g_autoptr(git_tree) tree = NULL;
    g_autoptr(git_tree_entry) entry = NULL;
    if (git_commit_tree(&tree, commit) != 0 ||
        git_tree_entry_bypath(&entry, tree, place + strlen(top)) != 0)
        return (git_oid){0};
    return *git_tree_entry_id(entry);
}

static gboolean touches(const git_commit *commit, const GPtrArray *places)
{
    g_autoptr(git_commit) parent = NULL;
    if (git_commit_parent(&parent, commit, 0) != 0)
        return TRUE;
    img_list_each (places, place) {
        git_oid before = find_id(parent, place), after = find_id(commit, place);
        if (!git_oid_equal(&before, &after))
            return TRUE;
    }
    return FALSE;
}

/* @paths as absolute ones, and where their links lead at the revision @name. */
static GPtrArray *find_places(const char *folder, const char *name, const ImgList *paths)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *real = realpath(folder, NULL);
    g_autoptr(ImgRevision) revision = img_revision_open(folder, name, NULL);
    img_list_each (paths, path) {
        g_ptr_array_add(places, g_canonicalize_filename(path, real));
        if (revision)
            img_revision_trace_links(revision, path, places);
    }
    return places;
}

static gboolean is_within(const char *place, const char *folder)
{
    return g_str_has_prefix(place, folder) &&
           (place[strlen(folder)] == '/' || place[strlen(folder)] == '\0');
}

ImgList *img_git_submodules(const char *folder, const ImgList *paths)
{
    ImgList *found = img_list_new();
    g_autoptr(git_repository) repository = img_libgit_open(folder, NULL);
    g_autoptr(git_index) index = NULL;
    if (!repository || git_repository_index(&index, repository) != 0)
        return found;
    g_autofree char *real = realpath(folder, NULL);
    for (size_t i = 0; i < git_index_entrycount(index); i++) {
        const git_index_entry *entry = git_index_get_byindex(index, i);
        if (entry->mode != GIT_FILEMODE_COMMIT)
            continue;
        g_autofree char *module = g_strconcat(img_libgit_top(repository), entry->path, NULL);
        img_list_each (paths, path) {
            g_autofree char *place = g_canonicalize_filename(path, real);
            if (is_within(place, module) || is_within(module, place)) {
                img_list_add(found, module);
                break;
            }
        }
    }
    return found;
}

static void commit_free(ImgCommit *commit)
{
    g_free(commit->id);
    g_free(commit->summary);
    g_free(commit->author);
    g_free(commit);
}

GPtrArray *img_git_log(const char *folder, const char *from, const char *to, const ImgList *paths,
                       GError **error)
{
    g_autoptr(git_repository) repository = img_libgit_open(folder, error);
    g_autofree char *range = g_strconcat(from, "..", to, NULL);
    g_autoptr(git_revwalk) walk = NULL;
    if (!repository || !img_libgit_ok(git_revwalk_new(&walk, repository), range, error) ||
        !img_libgit_ok(git_revwalk_push_range(walk, range), range, error))
        return NULL;
    g_autoptr(GPtrArray) places = find_places(folder, to, paths);
    GPtrArray *commits = img_array_new(commit_free);
    git_oid id;
    while (git_revwalk_next(&id, walk) == 0) {
        g_autoptr(git_commit) commit = NULL;
        if (git_commit_lookup(&commit, repository, &id) != 0 || !touches(commit, places))
            continue;
        g_ptr_array_add(commits, img_new(ImgCommit, g_strdup(git_oid_tostr_s(&id)),
                                         g_strdup(git_commit_summary(commit)),
                                         g_strdup(git_commit_author(commit)->name)));
    }
    return commits;
}
