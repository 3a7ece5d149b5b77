/* files/git.h: what is asked of libgit2. A @folder is anywhere inside a work tree, and paths are
 * relative to it. The caller owns every result. */
#pragma once

#include "core/task.h"

/* The id that git gives this content. It needs no repository. */
char *img_git_blob_id(const char *text);

/* The commit that @revision names. */
char *img_git_commit(const char *folder, const char *revision, GError **error);

/* Writes those of @paths that exist in @commit under @target. The work tree is left alone. */
gboolean img_git_export(const char *folder, const char *commit, const json_t *paths,
                        const char *target, GError **error);

/* The commits after @from up to @to that touch any of @paths, newest first, at most 20:
 * [{commit, summary, author}]. */
json_t *img_git_log(const char *folder, const char *from, const char *to, const json_t *paths,
                    GError **error);
