/* files/libgit.h: libgit2 with GLib's cleanup and errors; .gitmodules. Private to this folder. */
#pragma once

#include "core/error.h"

#include <git2.h>

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(git_buf, git_buf_dispose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_blob, git_blob_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_index, git_index_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_commit, git_commit_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_object, git_object_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_reference, git_reference_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_signature, git_signature_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_remote, git_remote_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_repository, git_repository_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_revwalk, git_revwalk_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree_entry, git_tree_entry_free)

/* Call before a fetch or a push: starts libgit2, and has it trust the machine's authorities. */
void img_libgit_start_network(void);

/* Turns a return @code into an error about @what. */
gboolean img_libgit_ok(int code, const char *what, GError **error);

/* Starts libgit2, and opens the repository that @folder is in. */
git_repository *img_libgit_open(const char *folder, GError **error);

git_commit *img_libgit_commit(git_repository *repository, const char *revision, GError **error);

/* Borrowed: the real path of the work tree, with a slash. */
const char *img_libgit_top(git_repository *repository);

typedef struct {
    char *name, *url;
} ImgSubmodule;

/* What the file at @file says of the submodule at @path; NULL if nothing usable. */
ImgSubmodule *img_gitmodules_find(const char *file, const char *path);
void img_submodule_free(ImgSubmodule *submodule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgSubmodule, img_submodule_free)
