#include "files/git.h"

#include "core/text.h"
#include "files/disk.h"
#include "files/libgit.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { LOG_LIMIT = 20 };

char *img_git_blob_id(const char *text)
{
    img_libgit_start();
    git_oid id;
    git_odb_hash(&id, text, strlen(text), GIT_OBJECT_BLOB);
    return g_strdup(git_oid_tostr_s(&id));
}

static git_repository *open_repository(const char *folder, GError **error)
{
    img_libgit_start();
    git_repository *repository = NULL;
    img_libgit_ok(git_repository_open_ext(&repository, folder, 0, NULL), folder, error);
    return repository;
}

static git_commit *find_commit(git_repository *repository, const char *revision, GError **error)
{
    g_autoptr(git_object) named = NULL;
    git_object *commit = NULL;
    if (img_libgit_ok(git_revparse_single(&named, repository, revision), revision, error))
        img_libgit_ok(git_object_peel(&commit, named, GIT_OBJECT_COMMIT), revision, error);
    return (git_commit *)commit;
}

char *img_git_commit(const char *folder, const char *revision, GError **error)
{
    g_autoptr(git_repository) repository = open_repository(folder, error);
    g_autoptr(git_commit) commit = repository ? find_commit(repository, revision, error) : NULL;
    return commit ? g_strdup(git_oid_tostr_s(git_commit_id(commit))) : NULL;
}

/* What @commit holds at @path, or NULL. */
static git_object *find_object(const git_commit *commit, const char *folder, const char *path,
                               git_filemode_t *mode)
{
    git_repository *repository = git_commit_owner(commit);
    const char *top =
        img_text_or(git_repository_workdir(repository), git_repository_path(repository));
    g_autofree char *real = realpath(folder, NULL);
    g_autofree char *whole = g_canonicalize_filename(path, real);
    g_autoptr(git_tree) tree = NULL;
    if (git_commit_tree(&tree, commit) != 0)
        return NULL;
    if (strlen(whole) < strlen(top))
        return (git_object *)g_steal_pointer(&tree);
    g_autoptr(git_tree_entry) entry = NULL;
    git_object *object = NULL;
    if (git_tree_entry_bypath(&entry, tree, whole + strlen(top)) == 0) {
        git_tree_entry_to_object(&object, repository, entry);
        *mode = git_tree_entry_filemode(entry);
    }
    return object;
}

static gboolean write_blob(const git_blob *blob, git_filemode_t mode, const char *path,
                           GError **error)
{
    gssize size = (gssize)git_blob_rawsize(blob);
    if (mode == GIT_FILEMODE_LINK) {
        g_autofree char *target = g_strndup(git_blob_rawcontent(blob), size);
        return img_disk_link(target, path, error);
    }
    return img_disk_write(path, git_blob_rawcontent(blob), size, error) &&
           (chmod(path, mode & 0777) == 0 || img_disk_fail(error, "write", path));
}

static gboolean write_object(const git_object *object, git_filemode_t mode, const char *path,
                             GError **error)
{
    if (git_object_type(object) == GIT_OBJECT_BLOB)
        return write_blob((const git_blob *)object, mode, path, error);
    const git_tree *tree = (const git_tree *)object;
    for (size_t i = 0; i < git_tree_entrycount(tree); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
        const char *name = git_tree_entry_name(entry);
        if (git_tree_entry_type(entry) == GIT_OBJECT_COMMIT || img_text_is(name, "..") ||
            strchr(name, '/'))
            continue; /* A submodule, or a name that git itself would not check out. */
        g_autoptr(git_object) inner = NULL;
        g_autofree char *inner_path = g_build_filename(path, name, NULL);
        if (!img_libgit_ok(git_tree_entry_to_object(&inner, git_object_owner(object), entry), name,
                           error) ||
            !write_object(inner, git_tree_entry_filemode(entry), inner_path, error))
            return FALSE;
    }
    return TRUE;
}

gboolean img_git_export(const char *folder, const char *commit, const json_t *paths,
                        const char *target, GError **error)
{
    g_autoptr(git_repository) repository = open_repository(folder, error);
    g_autoptr(git_commit) found = repository ? find_commit(repository, commit, error) : NULL;
    if (!found)
        return FALSE;
    img_json_each (paths, path) {
        git_filemode_t mode = GIT_FILEMODE_TREE;
        g_autoptr(git_object) object = find_object(found, folder, json_string_value(path), &mode);
        g_autofree char *place = g_build_filename(target, json_string_value(path), NULL);
        if (object && !write_object(object, mode, place, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean touches(const git_commit *commit, const char *folder, const json_t *paths)
{
    g_autoptr(git_commit) parent = NULL;
    if (git_commit_parent(&parent, commit, 0) != 0)
        return TRUE;
    img_json_each (paths, path) {
        git_filemode_t mode = GIT_FILEMODE_TREE;
        g_autoptr(git_object) before = find_object(parent, folder, json_string_value(path), &mode);
        g_autoptr(git_object) after = find_object(commit, folder, json_string_value(path), &mode);
        if (before && after ? !git_oid_equal(git_object_id(before), git_object_id(after))
                            : before != after)
            return TRUE;
    }
    return FALSE;
}

json_t *img_git_log(const char *folder, const char *from, const char *to, const json_t *paths,
                    GError **error)
{
    g_autoptr(git_repository) repository = open_repository(folder, error);
    g_autofree char *range = g_strconcat(from, "..", to, NULL);
    g_autoptr(git_revwalk) walk = NULL;
    if (!repository || !img_libgit_ok(git_revwalk_new(&walk, repository), range, error) ||
        !img_libgit_ok(git_revwalk_push_range(walk, range), range, error))
        return NULL;
    json_t *commits = json_array();
    git_oid id;
    while (json_array_size(commits) < LOG_LIMIT && git_revwalk_next(&id, walk) == 0) {
        g_autoptr(git_commit) commit = NULL;
        if (git_commit_lookup(&commit, repository, &id) == 0 && touches(commit, folder, paths))
            json_array_append_new(commits,
                                  json_pack("{ss so so}", "commit", git_oid_tostr_s(&id), "summary",
                                            img_json_string(git_commit_summary(commit)), "author",
                                            img_json_string(git_commit_author(commit)->name)));
    }
    return commits;
}
