/* files/propose.h: a change to one file, as a commit on a branch of imgctl's own. The branch is
 * made anew each time, but never over a commit of anybody else's. No work tree is touched. */
#pragma once

#include "task/task.h"

typedef struct {
    const char *folder; /* Anywhere in a work tree. */
    const char *parent; /* The commit to build on. */
    const char *branch;
    const char *path, *text; /* The path starts at the folder. */
    const char *message;
} ImgProposal;

/* Commits in the repository of the proposal's folder, and returns the commit's id. */
char *img_propose_here(const ImgProposal *proposal, GError **error);

/* Commits in a checkout that files/fetch.h keeps of @url, pushes the branch there, and returns the
 * commit's id. */
char *img_propose_remotely(ImgTask *task, const ImgProposal *proposal, const char *url,
                           gint64 time_limit, GError **error);
