/* pipeline/join.h: publishing an image's members as one index, whose marks say what theirs all do.
 * Private to this folder. */
#pragma once

#include "pipeline/job.h"

/* For a job whose members have had their turn. It fails if one of them has. If every platform then
 * has a build, it sees that there is an index of just those, which passes once they all have. */
gboolean img_join_members(ImgJob *job, GError **error);

/* Marks as failed the indexes that consumers could be given, if a member of theirs is. */
gboolean img_join_blame(ImgJob *job, GError **error);

/* As img_job_test_published(), for an earlier build that should have every platform. */
gboolean img_join_retest(ImgJob *job, GError **error);
