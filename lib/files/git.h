/* files/git.h: what is asked of libgit2. A @folder is anywhere inside a work tree, and paths are
 * relative to it. The caller owns every result. */
#pragma once

#include "core/list.h"
#include "task/task.h"

/* The commit that @revision names. */
char *img_git_commit(const char *folder, const char *revision, GError **error);

/* The commit that is checked out in @folder; NULL if there is none, or no repository. */
char *img_git_head(const char *folder);

/* The absolute paths of the submodules that hold, or lie under, any of @paths. */
ImgList *img_git_submodules(const char *folder, const ImgList *paths);

typedef struct {
    char *id, *summary, *author;
} ImgCommit;

/* Of ImgCommit: those after @from up to @to that touch any of @paths or what links there lead to,
 * newest first. */
GPtrArray *img_git_log(const char *folder, const char *from, const char *to, const ImgList *paths,
                       GError **error);
